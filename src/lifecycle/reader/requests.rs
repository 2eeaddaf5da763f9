//! Counts each request to the model once, whether it ends in a reply, a failure or silence.

use super::{Past, Read, Reader};
use crate::{
    lifecycle::{Change, Entry, Request},
    model::{MessageId, Purpose, Tokens, log::Model},
};

impl<P: Past> Reader<'_, P> {
    pub(super) fn start_request(&mut self) -> Read<P> {
        self.abandon_request()?;
        self.open_request();
        Ok(())
    }

    /// Counts a request that was begun and never heard of again.
    pub(super) fn abandon_request(&mut self) -> Read<P> {
        if self
            .state
            .turn
            .as_ref()
            .is_some_and(|turn| turn.open_request.is_some())
        {
            self.record_request(None, None)?;
            self.close_request();
        }
        Ok(())
    }

    /// A request that the provider refused was not billed.
    pub(super) fn request_failed(&mut self, tokens: Option<Tokens>, refused: bool) -> Read<P> {
        if tokens.is_some() || !refused {
            self.record_request(None, tokens)?;
        }
        self.close_request();
        Ok(())
    }

    pub(super) fn reply(
        &mut self,
        id: &MessageId,
        text: &str,
        model: Option<&Model>,
        tokens: Option<Tokens>,
    ) -> Read<P> {
        if let Some(model) = model {
            self.state.model = model.clone();
        }
        self.record_request(Some(id), tokens)?;
        self.close_request();
        self.log(id, Entry::Message(text.to_owned()))?;
        if let Some(op) = self
            .state
            .current_op()
            .filter(|_| !self.session.is_subagent)
        {
            let context_tokens =
                tokens.map(|used| used.input + used.cache_read + used.cache_write + used.output);
            self.changes.push(Change::Replied {
                op,
                model: self.state.model.model.clone(),
                context_tokens,
            });
        }
        self.index(id, text);
        Ok(())
    }

    /// A request outside the turn's steps: a title, a compaction or a web search.
    pub(super) fn side_request(
        &mut self,
        id: &MessageId,
        purpose: Purpose,
        model: Option<&Model>,
        tokens: Option<Tokens>,
    ) -> Read<P> {
        for call in self
            .state
            .turn
            .iter_mut()
            .flat_map(|turn| &mut turn.open_calls)
            .filter(|_| purpose != Purpose::Title)
        {
            call.searches = 0;
        }
        let mut request = self.request(id.to_string(), purpose, tokens)?;
        request.message_id = Some(id.clone());
        if let Some(model) = model {
            request.model = model.clone();
        }
        self.changes.push(Change::Requested(request));
        Ok(())
    }

    /// Records the turn's request under way. A retry is the same step but another request, so they
    /// are counted here and not by step.
    pub(super) fn record_request(
        &mut self,
        message_id: Option<&MessageId>,
        tokens: Option<Tokens>,
    ) -> Read<P> {
        self.open_request();
        let (slot, began) = match (&self.state.turn, message_id) {
            (Some(turn), _) => (turn.key_for(turn.requests), turn.open_request),
            (None, Some(id)) => (id.to_string(), None),
            (None, None) => return Ok(()),
        };
        let mut request = self.request(slot, Purpose::Turn, tokens)?;
        request.message_id = message_id.cloned();
        request.time = began.unwrap_or(self.now);
        self.changes.push(Change::Requested(request));
        Ok(())
    }

    /// A request of the turn's op, made now with the session's model.
    pub(super) fn request(
        &mut self,
        slot: String,
        purpose: Purpose,
        tokens: Option<Tokens>,
    ) -> Result<Request, P::Error> {
        Ok(Request {
            slot,
            message_id: None,
            op: self.op()?,
            by_subagent: self.session.is_subagent,
            purpose,
            turn: self.state.turn_number(),
            time: self.now,
            logged_at: self.now,
            model: self.state.model.clone(),
            tokens,
        })
    }

    fn open_request(&mut self) {
        if let Some(turn) = self
            .state
            .turn
            .as_mut()
            .filter(|turn| turn.open_request.is_none())
        {
            turn.requests += 1;
            turn.open_request = Some(self.now);
        }
    }

    /// What was paid for stays with the op that it was booked to.
    fn close_request(&mut self) {
        if let Some(turn) = &mut self.state.turn {
            turn.open_request = None;
            turn.op_is_final = true;
        }
    }
}
