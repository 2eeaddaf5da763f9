balance-bad-status = it answered { $status }
delivery-will-retry = will retry
delivery-abandoned = giving up
delivery-failed = cannot notify { $target }, { $outlook }: { $error }
push-approval-asked = dsh needs approval
push-question-asked = dsh has a question
push-approval-allowed = dsh's request was allowed
push-approval-rejected = dsh's request was rejected
push-question-answered = dsh's question was answered
push-approval-withdrawn = dsh's request was withdrawn
push-output-withheld = the console has its output
push-details-hidden = Open it on a paired device.
push-task-label = task
push-body-truncated =
    …
    (cut short; the link has all of it)
push-op-max-tokens = dsh's answer was cut short
push-op-finished = dsh finished
push-op-cancelled = dsh's task was cancelled
push-op-timed-out = dsh ran out of time
push-op-over-budget = dsh reached its budget
push-op-blocked = dsh was blocked
push-op-interrupted = dsh was interrupted
push-op-failed = dsh failed
push-test-title = dsh-gateway test
push-test-body = Notices get through.
notifier-repeated = the notifier { $target } is set twice
webhook-key-missing = no signing key
notifier-tls-failed = cannot set up TLS
webhook-secret-file-damaged = { $path } is damaged
push-open-button = Open
push-allow-button = Allow once
push-reject-button = Reject
ntfy-topic-missing = the url has no topic
bark-device-key-missing = the url has no device key
notifier-reply-not-json = something that is not JSON
push-changed-files = Changed { $count } { $count ->
        [one] file
       *[other] files
    }: { $names }
push-budget-asked = dsh waits at a budget
push-daily-budget = dsh has used { $percent }% of today's budget
push-monthly-budget = dsh has used { $percent }% of this month's budget
push-balance-low = DeepSeek's balance is low
push-balance-left = ¥{ $balance } is left, and `low-balance` is ¥{ $mark }.
balance-unwatched = `low-balance` is set, and the balance cannot be read: { $error }
balance-not-in-yuan = the account has no balance in CNY
remedy-check-balance = Try `dsh-gateway balance`, or remove `low-balance`.
push-op-checked = dsh finished, and the check passed
push-op-check-failed = dsh's work failed its check
push-op-skipped-calls = dsh finished, with something not run
push-ops-failed = { $count } of dsh's tasks failed
push-not-run = Not run, since nobody approved in time: { $call }
push-op-failed-later = dsh failed after it had finished
