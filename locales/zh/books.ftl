opid-is-empty = `opId` 为空
line = 第 { $number } 行
entry = 第 { $number } 条
nothing-more-runs-for-this-op = 这个任务不会再运行任何东西：{ $why }。
