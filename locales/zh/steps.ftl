session-log-unreadable = 读不到会话的日志
git-control-repaired = 已撤回会让 git 在沙箱外运行程序的改动：{ $files }。移除的内容保存在 { $folder }
git-control-not-repaired = 以下内容可能让 git 在沙箱外运行程序，且无法撤回。在那里使用 git 之前请先检查：{ $files }
working-hooks-changed = 它改动了 { $files }，git 会以你的身份运行这些文件。下次提交或推送前请先看一遍。
git-watch-folder-too-wide = 它的文件夹里有超过 { $limit } 个子文件夹，最深处的仓库没有检查是否被植入钩子。
budget-unrecorded = 已达到预算，而网关的账本无法写入，所以无法询问是否继续
setup-failed = `setup` 失败，退出码 { $code }：{ $output }
setup-did-not-finish = `setup` 没有运行完：{ $output }
