opid-is-empty = `opId` is empty
line = line { $number }
entry = entry { $number }
nothing-more-runs-for-this-op = Nothing more runs for this op: { $why }.
