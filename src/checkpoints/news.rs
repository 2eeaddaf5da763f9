//! Tells an agent what has been undone, so that it does not build on edits that are gone.

use super::{Checkpoints, recording::Recording};
use crate::{
    lifecycle::OpKey,
    model::{Problem, SessionId},
};

const MAX_NAMED: usize = 50;

impl Checkpoints {
    /// A rewind may have cut off the turn in which the agent heard that these ops were undone.
    pub async fn tell_again(&self, ops: &[OpKey], session_id: &SessionId) -> Result<(), Problem> {
        for &op in ops {
            let head = self.ledger.read(move |db| db.ops().head(op)).await?;
            let (place, id) = (self.place_of(&head).await?, session_id.clone());
            self.with_recorder(move |recorder| {
                let store = &recorder.store;
                let undone = Recording::load(store, &head.id, &place)?.to_redo(store)?;
                let mut files = undone.iter().filter(|(_, it)| it.whole.span.is_listed());
                store.write(|tables| {
                    files.try_for_each(|(path, _)| {
                        tables.add_news(&id, &path.to_string_lossy(), true)
                    })
                })
            })
            .await?;
            self.sessions_with_news.lock().insert(session_id.clone());
        }
        Ok(())
    }

    /// Each piece is given once. It is for the model, and so is in English.
    pub async fn take_news(&self, session_id: &SessionId) -> Option<String> {
        self.recover().await;
        self.sessions_with_news.lock().take(session_id)?;
        let id = session_id.clone();
        let taken = self
            .with_recorder(move |recorder| recorder.store.write(|tables| tables.take_news(&id)));
        let Ok(mut news) = taken.await else {
            self.sessions_with_news.lock().insert(session_id.clone());
            return None;
        };
        news.sort();
        let paragraphs = [
            (
                true,
                "The user has undone changes that you made earlier. They are gone from these files:",
            ),
            (
                false,
                "The user has brought back changes of yours that had been undone, in these files:",
            ),
        ];
        let mut text = String::new();
        for (is_undone, heading) in paragraphs {
            let paths = Vec::from_iter(news.iter().filter(|it| it.1 == is_undone).map(|it| &it.0));
            if !paths.is_empty() {
                text += &format!("{heading}\n{}\n", list(&paths));
            }
        }
        (!text.is_empty()).then(|| text + "Read them again before you rely on them. Do not redo undone work unless you are asked to.")
    }
}

/// Quoted, so that a name cannot pass for an instruction.
fn list(paths: &[&String]) -> String {
    let named = paths
        .iter()
        .take(MAX_NAMED)
        .map(|path| format!("- {}", serde_json::json!(path)));
    let more = paths.len().checked_sub(MAX_NAMED).filter(|more| *more > 0);
    let lines = named.chain(more.map(|more| format!("- and {more} more")));
    Vec::from_iter(lines).join("\n")
}
