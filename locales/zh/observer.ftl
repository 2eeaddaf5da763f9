heartbeat-timed-out = { $seconds } 秒内没有回应；它可能卡住了
upstream-token-needed = dsh 需要它的登录令牌。请复制 `dsh web` 上次启动时输出的整行 `http://127.0.0.1:PORT/?token=…`，用 --upstream "<那个网址>" 启动网关（保留引号）。dsh 每次重启令牌都会变
wire-unobservable = dsh 只被代理而没有被观察，所以没有账本和通知：{ $cause }
session-history-unreadable = 读不到会话 { $id } 的历史：{ $why }
dsh-unreachable-at-address = { $error }（地址 { $authority }）
