grade-ok = 正常
grade-warning = 注意
grade-failed = 故障
usage-unknown-word = 没有 `{ $given }` 这个命令或选项
usage-missing = 缺少 { $argument }
usage-bad-value = { $argument } 不能是 `{ $given }`。{ $why }
usage-conflict = { $argument } 不能和 { $other } 同时使用
usage-see-help = 用法见 --help。
