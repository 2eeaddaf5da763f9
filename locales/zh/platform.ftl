unexpected-reply-about-socket = 关于连接的回应不符合预期
it-does-not-show-even = 连网关自己的连接都查不到
