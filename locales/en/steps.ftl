session-log-unreadable = the session's log cannot be read
git-control-repaired = Changes that would make git run a program outside the sandbox were taken back: { $files }. What was removed is kept in { $folder }
git-control-not-repaired = These may make git run a program outside the sandbox, and could not be taken back. Look at them before you use git there: { $files }
working-hooks-changed = It changed { $files }, which git runs for you. Read that before your next commit or push.
git-watch-folder-too-wide = Its folder holds over { $limit } folders. Repositories in the deepest of them were not checked for planted hooks.
budget-unrecorded = a budget is reached, and the gateway cannot ask whether to go on, since its ledger cannot be written
setup-failed = `setup` failed with exit code { $code }: { $output }
setup-did-not-finish = `setup` did not finish: { $output }
