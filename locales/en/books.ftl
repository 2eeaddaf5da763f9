json-has-too-many-values = the JSON has more than { $max } values
import-op-id-empty = `opId` is empty
import-place-line = line { $number }
import-place-entry = entry { $number }
note-op-dismissed = Nothing more runs for this op: { $why }.
import-too-many-ops = the file has more than { $max } ops, so nothing was imported. Import it in parts
import-too-many-broken-records = more than { $max } records cannot be read, so nothing was imported. Is this DSHana's ops.jsonl or ops.json? The first is { $place }: { $why }
changes-forgotten = its session has been forgotten
