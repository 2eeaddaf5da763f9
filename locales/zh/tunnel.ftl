run-tunnel-command-by-hand = 请手动运行隧道的命令，看看它需要什么。
tunnel-ended-and-is-started = 隧道已退出，正在重新启动：{ $ending }
tunnel-has-printed-no-https-address = 隧道没有输出 https 地址
