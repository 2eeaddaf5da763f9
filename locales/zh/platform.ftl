socket-lookup-reply-unexpected = 关于连接的回应不符合预期
socket-lookup-blind = 连网关自己的连接都查不到
