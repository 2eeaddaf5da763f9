//! Follows each tool call that can write through its phases, and has checkpoints taken between them.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use parking_lot::Mutex;

use crate::{
    changes::store::{Role, Writer},
    checkpoints::Checkpoints,
    lifecycle::files::ownership::WriterId,
    model::{
        OpId, PermissionMode,
        step::{Effect, Phase, Step},
    },
    text,
};

const MAX_COMMAND: usize = 200;

pub struct Writers {
    checkpoints: Arc<Checkpoints>,
    /// By the id of their steps.
    calls: Mutex<HashMap<u64, Arc<tokio::sync::Mutex<Call>>>>,
}

struct Call {
    /// What all its writers have in common.
    template: Writer,
    paths: Vec<PathBuf>,
    asks_for_full_access: bool,
    phase: Phase,
    writer: Option<WriterId>,
}

impl Call {
    fn writer_in(&self, phase: Phase) -> Option<Writer> {
        let role = match (phase, self.template.role) {
            (Phase::Running | Phase::Allowed, role) => role,
            (Phase::Background, Role::Command) => Role::Job,
            _ => return None,
        };
        let Writer { id, at, .. } = Writer::new(role);
        Some(Writer {
            id,
            at,
            role,
            ..self.template.clone()
        })
    }
}

impl Writers {
    pub fn new(checkpoints: Arc<Checkpoints>) -> Self {
        Self {
            checkpoints,
            calls: Mutex::default(),
        }
    }

    /// For a step that may run in `mode`. Nothing is recorded until its call starts. Unless `op` says
    /// whose it is, its turn does.
    pub fn admit(&self, id: u64, step: &Step, mode: Option<PermissionMode>, op: Option<OpId>) {
        let Some(tool) = step.tool.as_ref().filter(|_| step.can_write(mode)) else {
            return;
        };
        let full_access = PermissionMode::DangerFullAccess;
        let is_command = tool.effect == Effect::Commands;
        let command = || text::one_line(tool.command.as_ref().unwrap_or(&tool.name), MAX_COMMAND);
        let call = Call {
            template: Writer {
                session_id: step.session_id.clone(),
                turn: step.turn,
                op,
                role: if is_command {
                    Role::Command
                } else {
                    Role::FileTool
                },
                folder: step.workspace.clone(),
                command: is_command.then(command),
                has_full_access: is_command && mode == Some(full_access),
                ..Writer::default()
            },
            paths: tool.paths.clone(),
            asks_for_full_access: is_command
                && tool.requested_mode.as_deref() == Some(full_access.as_str()),
            phase: Phase::Waiting,
            writer: None,
        };
        let mut calls = self.calls.lock();
        calls.entry(id).or_insert_with(|| Arc::new(call.into()));
    }

    /// Returns once the checkpoint between its phases is taken.
    pub async fn enter(&self, id: u64, phase: Phase) {
        let Some(call) = self.calls.lock().get(&id).cloned() else {
            return;
        };
        let mut call = call.lock().await;
        if call.phase == phase || call.phase == Phase::Over {
            return;
        }
        call.phase = phase;
        call.template.has_full_access |= phase == Phase::Allowed && call.asks_for_full_access;
        let next = call.writer_in(phase);
        let ending = std::mem::replace(&mut call.writer, next.as_ref().map(|it| it.id));
        match (ending, next) {
            (Some(ending), next) => self.checkpoints.end(ending, next).await,
            (None, Some(next)) => self.checkpoints.begin(next, call.paths.clone()).await,
            (None, None) => {}
        }
        if phase == Phase::Over {
            self.calls.lock().remove(&id);
        }
    }

    /// For when dsh has ended, and its commands with it.
    pub async fn end_all(&self) {
        let ids = Vec::from_iter(self.calls.lock().keys().copied());
        for id in ids {
            self.enter(id, Phase::Over).await;
        }
    }
}
