worktrees-folder-failed = cannot make { $folder }: { $error }
worktree-nested = `cwd` is in a worktree already
worktree-creation-failed = cannot make a worktree: { $error }
worktree-in-use = work that still runs
changes-not-recorded = its changes could not be recorded: { $why }
changes-checkpoint-failed = a checkpoint could not be stored, as on a full disk, so some changes may be missing
changes-too-wide = the folder is too wide to scan, so only what file tools wrote is recorded, and not what commands did
changes-folder-unreadable = { $folder } could not be read
changes-gateway-restarted = the gateway was stopped under it, so its last step may be missing
changes-no-guard = this dsh has no guard, so all that changed between the op's start and its end is listed, your own edits too
changes-full-access = what commands with full access did outside the project is not recorded
changes-in-doubt = { $count ->
        [one] 1 file or folder may have been changed by somebody else
       *[other] { $count } files or folders may have been changed by somebody else
    }
changes-not-stored = there is no copy of these, which are too large, unreadable or made by tools: { $names }
two-doubts = { $first }; { $second }
undo-op-still-running = the op is still running; wait for its end, or cancel it
undo-changes-not-recorded = the op has no record of changes: it was read-only, was never sent, or ran while no checkpoints were taken
undo-project-busy = { $id } is working on those files; wait for its end, or cancel it
undo-checkpoints-gone = the op's checkpoints are gone; they are kept for 30 days, as far as `checkpoint-space` has room
undo-path-not-changed = the op has not changed { $path }
undo-plan-outdated = nothing was changed, since the files are no longer as the preview showed them; look again
undo-project-gone = nothing was changed, since { $project } is gone; if you have moved it, move it back first
worktree-needed = the op's work is not in a worktree
worktree-options-conflict = `branch` and `resolve` take the whole worktree, and go neither with each other nor with `paths` or `all`
worktree-commits = commits or stashes
worktree-conflict = { $conflict } To have the agent merge the two, apply with `resolve`.
worktree-unresolved = these files still have conflict markers, or a `.from-project` beside them: { $paths }. Remove them in the worktree, or apply with `resolve` again
branch-cannot-hold = a branch of the project cannot hold the change to { $path }, which is in another repository or too large; apply without `branch`
undo-takes-no-branch = `branch` and `resolve` are for `apply`
rewind-inside-applied-worktree = this op was applied together with earlier ones of its worktree; undo them first, or rewind to the first
worktree-deleted = its worktree has been deleted, and the work with it
