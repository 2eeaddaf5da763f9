answer-given-to-approval = that is an approval, not a question; use `approve`
answer-needs-question-id = say which question each answer is for: { $forms }
no-pending-approvals = Nothing is waiting for a decision.
background-spawn-failed = cannot start a gateway
background-gateway-started = Started a gateway in the background; `{ $command } stop` ends it.
background-gateway-failed = the gateway did not start. { $log }
dsh-not-ready = dsh is not ready: { $detail }
steer-accepted = { $op_id } reads it at its next step.
gateway-connection-failed = cannot connect to the gateway at { $url }: { $cause }. If this command runs in a sandbox, as Codex's commands do, allow it the network or use `dsh-gateway mcp`
gateway-not-running-on-folder = no gateway is running on { $path }; start one with `dsh-gateway`
gateway-bad-status = the gateway answered { $status }
remote-login-invalid = this machine's login was revoked or has expired; `dsh-gateway connect` with a new pairing link
gateway-unreachable = the gateway does not answer
op-id-missing = name an op
remote-login-file-damaged = { $file } is damaged; run `dsh-gateway connect` again
remote-not-connected = this data folder is not connected
remote-disconnected = Disconnected. Revoke the device on the gateway too.
connect-folder-in-use = a gateway is running on this data folder; stop it, or choose another with --data-dir
pairing-link-malformed = that is not a pairing link, which looks like https://HOST/gateway/login#CODE; keep it in quotes
pairing-host-unreachable = cannot reach { $url }; the link is not spent
pairing-host-not-gateway = that address is not a gateway
remote-login-unconfirmed = logged in, but the gateway did not confirm it; run the same command again
remote-connected = Connected to { $url } for 30 days. Give `run` a folder of that machine with --workdir.
pairing-link-issued =
    { $url }
    It logs one device in, within ten minutes. Whoever opens it gets a shell on this machine.
pairing-certificate-fingerprint =
    If the browser warns, go on only if the certificate's SHA-256 is
    { $fingerprint }
pairing-authority-fingerprint =
    The page then offers an authority to trust, whose SHA-256 is
    { $fingerprint }
device-revoked = Revoked { $device_id }. A lost phone still gets pushes, so also change your notifiers' topics or keys.
devices-table-heading = DEVICE,NAME,LAST USED,LOGGED IN,EXPIRES
device-renamed = { $device_id } is now called { $name }.
audit-table-heading = TIME,ACTION,BY,DETAIL
remedy-fix-config = Correct { $config }.
env-variable-unset = `{ $shown }` is not set here; give the name of a variable, and export its value
local-key-differs = differs from the key that dsh uses, which pays for this task
local-key-unused = is not passed on: dsh uses its own key, which may be another
local-key-unused-and-dsh-keyless = is not passed on, and dsh has no key
local-key-warning = Your DEEPSEEK_API_KEY { $standing }. To use yours, run `{ $command } stop` and start it again.
approval-decided-elsewhere =
    {""}
    That was decided elsewhere.
approval-prompt = Allow this once? [y/N, or a for the rest of this op]{" "}
question-prompt = A number, an option or your own answer:{" "}
follow-gateway-gone = the op goes on when a gateway runs again; opId: { $op_ids }
hana-package-lacks-npm = No Node 22.19+ with its npm was found to pack, so installing dsh will need an npm on PATH where Hana runs.
hana-app-next-step = Install it in Hana under Extensions, and approve what it asks for.
hana-plugin-next-step = Drag it into Hana's plugin settings, with full-access plugins allowed. If it replaces DSHana, restart Hana.
hana-package-written = Wrote { $out }. { $next_step }
key-given-as-argument = a key is never an argument, which other programs and the shell's history can read; run `dsh-gateway key` and paste it, or pipe it in
key-saved = dsh has saved the key, and uses it from its next request.
key-saved-but-overridden = dsh has saved the key, but uses the one in Hana's setting “DeepSeek API Key” until you clear that.
key-removed-supplied-remains = The saved key is gone. dsh still has one from Hana.
key-removed = dsh has no key now.
key-removed-environment-remains = The saved key is gone. dsh still has one from its environment.
key-prompt = DeepSeek API key (it will not show):{" "}
ledger-not-found = there is no ledger in { $path }
backup-target-exists = { $copy } exists and is not an earlier backup; name another file
backup-written = Wrote { $copy }. It holds prompts and answers, so keep it private.
session-forgotten = Removed the text of { $ops } { $ops ->
        [one] op from the ledger, and kept its
       *[other] ops from the ledger, and kept their
    } spend. dsh's own log, forks of the session and backups are not touched.
serve-ready = dsh is ready. Open the link above. Ctrl-C stops the gateway.
help-usage-heading = Usage:{" "}
help-group-start = Start and stop:
help-group-tasks = Give dsh work:
help-group-changes = Take work back, or land it:
help-group-records = The bill and the records:
help-group-others = Phones, other machines and other agents:
help-group-rest = More:
serve-options-misplaced = the options of `serve` go after it, and other commands do not take them
runtime-start-failed = cannot start the runtime
command-refused-in-dsh-shell = this command is refused inside dsh's shell (DSH_WEB_URL is set), where dsh's agent could use it on itself
job-cannot-be-ended = An attached dsh before 0.2 cannot end a job; what the job wakes is cancelled.
background-work-not-ended = Not ended yet: { $kind } { $brief }. { $hint }
op-wait-needs-gateway = no gateway is running, so the op cannot end; start one with `dsh-gateway`
ops-list-empty = No ops.
ops-table-heading = OP,STATUS,CALLER,STARTED,TOOK,COST,TASK
standard-input-is-silent = Standard input sent nothing in 2 s, and is left out. --no-stdin skips this wait.
report-answer = Answer
report-session-continued = continued
report-session-new = new
report-context-large = , which is large; consider --new-session next time
report-background-heading = Still running
report-background-how-to-end = To end them:
report-tool-calls = Tool calls
report-earlier-calls = … and { $more } earlier
report-pending-heading = Waiting for a decision
report-how-to-keep-waiting = Then go on waiting:
report-usage-figures = { $requests } { $requests ->
        [one] request
       *[other] requests
    } · input { $input } tokens, cache hits { $hits } ({ $rate }) · output { $output }
status-queued = queued
status-needs-decision = needs a decision
status-running = running
status-interrupted = interrupted
status-max-tokens = done, but the answer hit the token limit
status-done = done
status-cancelled = cancelled
status-timed-out = timed out
status-over-budget = over budget
status-blocked = blocked
cost-unpriced = unpriced (no price is known for this model)
cost-off-peak = off-peak
cost-peak = peak
cost-partly-peak = { $peak } { $peak ->
        [one] request
       *[other] requests
    } at peak, the rest off-peak
cost-breakdown = { $total } (hit { $hit } + miss { $miss } + output { $output })
cost-breakdown-with-fees = { $total } (hit { $hit } + miss { $miss } + output { $output } + web APIs ¥{ $fees })
cost-all-unmetered = unknown: { $unmetered } unmetered, which may have been billed
cost-prices-checked = prices checked { $checked }
cost-unpriced-count = { $unpriced } more unpriced
cost-unmetered-count = { $unmetered } more unmetered
report-status = Status
report-error = Error
report-queue = Queue
report-note = Note
report-op = Op
report-session = Session
report-usage = Usage
report-context = Context
report-cost = Cost
report-folder = Folder
report-project = Project
report-log = Log
usage-read-offline = No gateway is running, so these figures are as of its last stop.
usage-stale = These figures are stale: the ledger is behind dsh, or cannot be written.
usage-table-heading = { $grouping },REQUESTS,CACHE MISS,CACHE HIT,OUTPUT,HIT RATE,COST
usage-footnote =
    {""}
    Days are in Beijing time. Prices were checked on { $prices_checked }.
    Left out of the cost: { $unpriced_requests } { $unpriced_requests ->
        [one] request
       *[other] requests
    } with no known price, and { $unmetered_requests } unmetered, whose usage is unknown.
balance-empty = The provider names no balance.
search-next-page =
    {""}
    There are more: --page { $page }
search-no-matches = No session matches.
import-summary = Imported { $imported } { $imported ->
        [one] op
       *[other] ops
    }; { $already_present } { $already_present ->
        [one] was
       *[other] were
    } already there; { $count } could not be read.
task-looks-like-flag = there is no flag { $flag }; if that is the task, give it with --task
task-missing = give a task: as an argument, in --task-file or on standard input
task-empty = the task is empty
remote-run-needs-workdir = give --workdir: a folder on the gateway's machine
workdir-missing = there is no folder { $folder }
timeout-not-a-number = a timeout is a number of seconds
attachment-not-a-small-file = { $file } is not a file of at most 32 MiB
skill-previous-kept = The skill that was there is now { $kept }
skill-installed = Installed { $file }
skill-command-not-on-path = The skill runs `dsh-gateway`, which is not on PATH yet.
stop-nothing-running = No gateway is running.
stop-declined = The gateway goes on.
stop-timed-out = the gateway was asked to stop but is still running
stop-done = The gateway has stopped.
stop-leaves-ops-unlimited = These ops go on in dsh, with no limits until a gateway runs again:
stop-interrupts-ops = Stopping interrupts these ops:
grade-ok = ok
grade-warning = warning
grade-failed = failed
usage-unknown-word = there is no command or option `{ $given }`
usage-missing = { $argument } is missing
usage-bad-value = { $argument } cannot be `{ $given }`. { $why }
usage-conflict = { $argument } does not go with { $other }
usage-see-help = See --help.
stop-prompt = Stop the gateway?
usage-total-row = total
undo-question = Undo this?
apply-question = Apply this?
rewind-question = Rewind?
move-declined = Nothing was changed.
move-how-to-take-doubts = --all takes the files in doubt too.
no-op-to-undo = no op has such changes left to undo in { $folder }
no-op-to-apply = no op has such changes left to apply in { $folder }
remote-move-needs-op-id = the gateway is on another machine, so give the op's id
rewind-target = Back to just before: { $task }
rewind-how-to-apply = To bring the files back:
rewind-new-session = The folder's current session is now { $session_id }. To go on in it:
rewind-prompt-heading = The prompt, to edit and send again
resolve-next-steps =
    Check the result, and apply it:
      { $command } ops { $id } --diff
      { $command } apply { $id }
worktrees-none = No worktree is kept.
worktrees-pruned = Removed { $count } that held nothing.
worktrees-table-heading = OP,SIZE,HOLDS,PROJECT,TASK,FOLDER
worktree-holds-running-work = work that runs
worktree-holds-changes = { $count } changed { $count ->
        [one] file
       *[other] files
    }
worktree-holds-leftovers = ignored files or commits
run-in-peak-hours = DeepSeek charges double until { $time }. --off-peak waits for half the price.
run-env-not-stored = The values of --env are never stored. If the gateway restarts first, the op fails, and `resume --env` gives them again.
op-waits = It { $wait }.
report-requests = { $requests } { $requests ->
        [one] request
       *[other] requests
    }
report-saved = ¥{ $saved } saved off-peak
report-scheduled-by = Scheduled by: { $parent }
status-done-in-part = done, with something not run
status-check-failed = check failed
