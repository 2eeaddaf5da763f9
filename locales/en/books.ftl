opid-is-empty = `opId` is empty
line = line { $number }
entry = entry { $number }
nothing-more-runs-for-this-op = Nothing more runs for this op: { $why }.
import-too-many-ops = the file has more than { $max } ops, so nothing was imported. Import it in parts
import-too-many-broken-records = more than { $max } records cannot be read, so nothing was imported. Is this DSHana's ops.jsonl or ops.json? The first is { $place }: { $why }
