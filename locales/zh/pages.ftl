waiting-for-dsh = 正在等待 dsh
this-page-recovers-by-itself = dsh 就绪后，本页会自动恢复。
this-link-no-longer-works = 链接已失效
not-allowed = 访问被拒绝
something-went-wrong = 出错了
console-has-no-such-file = 控制台没有这个文件
