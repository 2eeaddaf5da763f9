//! Finds out which spelling of each call a dsh has, by asking it, and makes calls in that spelling.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::future::join_all;
use parking_lot::{Mutex, MutexGuard};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::{
    call::{Call, Wire},
    error::Error,
    journal::Journal,
    rpc::{Rpc, is_envelope, open_envelope},
};
use crate::model::secret;

/// What one connection has learnt of one dsh.
pub struct Dialect {
    pub wire: Wire,
    pub rpc: Rpc,
    spellings: Mutex<BTreeMap<Call, &'static str>>,
    journal: Option<Arc<Journal>>,
    #[cfg(test)]
    fake: Option<Arc<super::FakeDsh>>,
}

impl Dialect {
    /// `None` if dsh speaks neither wire.
    pub async fn discover(rpc: Rpc, journal: Option<Arc<Journal>>) -> Result<Option<Self>, Error> {
        for wire in Wire::ALL {
            let spellings = Mutex::default();
            let dialect = Self {
                wire,
                rpc: rpc.clone(),
                spellings,
                journal: journal.clone(),
                #[cfg(test)]
                fake: None,
            };
            match dialect.spelling(Call::Sessions).await {
                Ok(_) => {}
                Err(error) if error.is_outage() => return Err(error),
                Err(_) => continue,
            }
            let found = join_all(dialect.calls().map(|call| dialect.spelling(call))).await;
            let outage = found
                .into_iter()
                .filter_map(Result::err)
                .find(Error::is_outage);
            return outage.map_or(Ok(Some(dialect)), Err);
        }
        Ok(None)
    }

    fn spellings(&self) -> MutexGuard<'_, BTreeMap<Call, &'static str>> {
        self.spellings.lock()
    }

    #[cfg(test)]
    pub fn of_fake(rpc: Rpc, fake: Arc<super::FakeDsh>) -> Self {
        Self {
            wire: Wire::EventsMux,
            rpc,
            spellings: Mutex::default(),
            journal: None,
            fake: Some(fake),
        }
    }

    async fn send(
        &self,
        rpc_id: &str,
        method: &str,
        payload: &Value,
    ) -> Result<Option<String>, Error> {
        #[cfg(test)]
        if let Some(fake) = &self.fake {
            return Ok(fake.answer(rpc_id, method, payload));
        }
        self.rpc.send(rpc_id, method, payload).await
    }

    /// The calls that this wire should have.
    fn calls(&self) -> impl Iterator<Item = Call> {
        Call::ALL
            .iter()
            .copied()
            .filter(|call| !call.spellings(self.wire).is_empty() && !call.is_recent())
    }

    pub fn missing_calls(&self) -> Vec<Call> {
        let spellings = self.spellings();
        self.calls()
            .filter(|call| !spellings.contains_key(call))
            .collect()
    }

    /// A call that dsh lacked is asked for again, since its plugin may have loaded late.
    pub async fn spelling(&self, call: Call) -> Result<&'static str, Error> {
        let known = self.spellings().get(&call).copied();
        if let Some(method) = known {
            return Ok(method);
        }
        let candidates = call.spellings(self.wire);
        for method in candidates {
            if self.has_method(method).await? {
                self.spellings().insert(call, method);
                return Ok(method);
            }
        }
        Err(self.missing(call))
    }

    fn missing(&self, call: Call) -> Error {
        Error::Missing {
            call,
            tried: call.spellings(self.wire).join(", "),
        }
    }

    /// Sends arguments that no method takes. dsh refuses them before it acts, and refuses a method
    /// that it lacks in another way.
    async fn has_method(&self, method: &str) -> Result<bool, Error> {
        let nonsense = match method.contains('/') {
            true => json!({"args": {"dshGatewayProbe": true}}),
            false => json!("dsh-gateway probe"),
        };
        match self.send("gw_probe", method, &nonsense).await {
            Ok(reply) => Ok(reply.is_some_and(|reply| is_envelope(&reply))),
            // It is there, and out of order.
            Err(Error::Failed { .. }) => Ok(true),
            Err(error) => Err(error),
        }
    }

    /// Fails if dsh does not answer, or no longer has a call that we need.
    pub async fn check_needed_calls(&self) -> Result<(), Error> {
        for call in self.calls().filter(|call| call.is_needed()) {
            if !self.has_method(self.spelling(call).await?).await? {
                self.spellings().remove(&call);
                self.spelling(call).await?;
            }
        }
        Ok(())
    }

    /// Wraps what most calls take: one object, which remote.mux wants under the name `request`.
    pub fn request(&self, request: Value) -> Value {
        match self.wire {
            Wire::EventsMux => request,
            Wire::RemoteMux => json!({"args": {"request": request}}),
        }
    }

    /// Wraps the arguments of a call that takes them one by one.
    pub fn arguments(&self, arguments: Value) -> Value {
        match self.wire {
            Wire::EventsMux => arguments,
            Wire::RemoteMux => json!({"args": arguments}),
        }
    }

    pub async fn call<T: DeserializeOwned>(&self, call: Call, payload: Value) -> Result<T, Error> {
        self.call_as(&secret::new_id("gw"), call, payload).await
    }

    /// A call whose reply says no more than that it worked.
    pub async fn tell(&self, call: Call, payload: Value) -> Result<(), Error> {
        self.call::<IgnoredAny>(call, payload).await.map(drop)
    }

    pub async fn call_as<T: DeserializeOwned>(
        &self,
        rpc_id: &str,
        call: Call,
        payload: Value,
    ) -> Result<T, Error> {
        let method = self.spelling(call).await?;
        let Some(reply) = self.send(rpc_id, method, &payload).await? else {
            self.spellings().remove(&call);
            return Err(self.missing(call));
        };
        let value = open_envelope(&reply);
        if !call.only_reads() || matches!(value, Err(Error::Unexpected(_))) {
            self.record(method, &payload, &reply);
        }
        value
    }

    pub fn record(&self, method: &str, sent: &Value, reply: &str) {
        if let Some(journal) = &self.journal {
            journal.record(method, &sent.to_string(), reply);
        }
    }
}
