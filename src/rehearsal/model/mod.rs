//! A scripted model on loopback, which keeps a bill of all that it serves.

mod dialects;

use std::{collections::HashMap, convert::Infallible, net::Ipv4Addr, sync::Arc};

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use http::{StatusCode, header};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{net::TcpListener, sync::watch, task::JoinSet};
use tokio_util::task::AbortOnDropHandle;

use self::dialects::{Dialect, Request};
use crate::{dsh::ToolUse, model::Tokens};

/// Before a scene's name, in the prompt that plays it.
const CUE: &str = "Rehearse the scene ";
const TITLES: &str = "titles";
const MAX_REQUEST: usize = 16 << 20;

/// One reply of a scene. The last is repeated if dsh asks for more.
#[derive(Clone)]
pub enum Line {
    Say(&'static str),
    Call(ToolUse),
    /// Says this, and keeps the reply open until the scene is released.
    Hold(&'static str),
}

#[derive(Default)]
pub struct Scene {
    lines: Vec<Line>,
    is_released: bool,
    /// Replies that dsh is still reading.
    pub open_replies: usize,
    pub bill: Vec<Tokens>,
    /// What dsh sent after the model's latest reply: the results of tools, as JSON text.
    pub heard: String,
}

type Scenes = watch::Sender<HashMap<&'static str, Scene>>;

pub struct ScriptedModel {
    pub url: String,
    scenes: Arc<Scenes>,
    _server: AbortOnDropHandle<()>,
}

impl ScriptedModel {
    pub async fn start() -> std::io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let url = format!("http://{}", listener.local_addr()?);
        let scenes = Arc::<Scenes>::default();
        let server = AbortOnDropHandle::new(tokio::spawn(serve(listener, scenes.clone())));
        Ok(Self {
            url,
            scenes,
            _server: server,
        })
    }

    /// Returns the prompt that plays the scene.
    pub fn script(&self, name: &'static str, lines: Vec<Line>) -> String {
        self.scenes.send_modify(|scenes| {
            drop(scenes.insert(
                name,
                Scene {
                    lines,
                    ..Scene::default()
                },
            ))
        });
        format!("{CUE}{name}.")
    }

    pub fn release(&self, name: &str) {
        edit(&self.scenes, name, |scene| scene.is_released = true);
    }

    pub fn look<T: Default>(&self, name: &str, look: impl FnOnce(&Scene) -> T) -> T {
        self.scenes.borrow().get(name).map(look).unwrap_or_default()
    }

    pub async fn until(&self, name: &str, holds: impl Fn(&Scene) -> bool) {
        until(&self.scenes, name, holds).await;
    }

    /// Every request that was answered to its end.
    pub fn bill(&self) -> Vec<Tokens> {
        self.scenes
            .borrow()
            .values()
            .flat_map(|scene| scene.bill.clone())
            .collect()
    }
}

fn edit(scenes: &Scenes, name: &str, change: impl FnOnce(&mut Scene)) {
    scenes.send_modify(|scenes| scenes.get_mut(name).map_or((), change));
}

async fn until(scenes: &Scenes, name: &str, holds: impl Fn(&Scene) -> bool) {
    // We hold the sender, so the channel cannot close.
    let _ = scenes
        .subscribe()
        .wait_for(|scenes| scenes.get(name).is_some_and(&holds))
        .await;
}

async fn serve(listener: TcpListener, scenes: Arc<Scenes>) {
    let mut connections = JoinSet::new();
    while let Ok((tcp, _)) = listener.accept().await {
        let scenes = scenes.clone();
        let service = service_fn(move |request| {
            let reply = respond(scenes.clone(), request);
            async {
                Ok::<_, Infallible>(reply.await.unwrap_or(StatusCode::NOT_FOUND.into_response()))
            }
        });
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(tcp), service));
    }
}

/// `None` for all but a request to a model. That includes whatever dsh sends here as its proxy.
async fn respond(scenes: Arc<Scenes>, request: http::Request<Incoming>) -> Option<Response> {
    let dialect = Dialect::at(request.uri().path())?;
    let body = axum::body::to_bytes(Body::new(request.into_body()), MAX_REQUEST)
        .await
        .ok()?;
    let request: Request = serde_json::from_slice(&body).ok()?;
    let body = match next_line(&scenes, &request) {
        Some((name, line)) => play(OpenReply::new(scenes, name), line, dialect, &request),
        // Only the guard can tell what a title cost. It has no output, so that a scene's is its op's.
        None => {
            let tokens = Tokens {
                input: 1,
                ..Tokens::default()
            };
            scenes.send_modify(|scenes| scenes.entry(TITLES).or_default().bill.push(tokens));
            Body::from(dialect.say(&request.model, "Rehearsal") + &dialect.finish(tokens, false))
        }
    };
    Some(([(header::CONTENT_TYPE, "text/event-stream")], body).into_response())
}

/// The scene that the latest prompt names, and its line for as many replies as have followed.
fn next_line(scenes: &Scenes, request: &Request) -> Option<(&'static str, Line)> {
    if request.tools.is_empty() {
        return None;
    }
    let prompts = request
        .messages
        .iter()
        .enumerate()
        .filter(|(_, message)| message.role == "user");
    let (position, cued) = prompts.rev().find_map(|(position, message)| {
        let cued = message
            .texts()
            .into_iter()
            .find_map(|text| text.split_once(CUE)?.1.split('.').next())?;
        Some((position, cued))
    })?;
    let since = &request.messages[position..];
    let replies = since
        .iter()
        .filter(|message| message.role == "assistant")
        .count();
    let latest = since
        .iter()
        .rev()
        .take_while(|message| message.role != "assistant");
    let heard = latest.map(|message| message.content.to_string()).collect();
    edit(scenes, cued, |scene| scene.heard = heard);
    let scenes = scenes.borrow();
    let (name, scene) = scenes.get_key_value(cued)?;
    Some((
        name,
        scene.lines.get(replies).or(scene.lines.last())?.clone(),
    ))
}

fn play(reply: OpenReply, line: Line, dialect: Dialect, request: &Request) -> Body {
    let opening = match &line {
        Line::Say(text) | Line::Hold(text) => dialect.say(&request.model, text),
        Line::Call(call) => {
            let (name, arguments) = request.spell(call);
            dialect.call(&request.model, &name, &arguments)
        }
    };
    let closing = async move {
        if matches!(line, Line::Hold(_)) {
            until(&reply.scenes, reply.scene, |scene| scene.is_released).await;
        }
        dialect.finish(reply.charge(), matches!(line, Line::Call(_)))
    };
    Body::from_stream(
        stream::iter([opening])
            .chain(stream::once(closing))
            .map(Ok::<_, Infallible>),
    )
}

/// Counts as open until it is sent whole, or dsh hangs up.
struct OpenReply {
    scenes: Arc<Scenes>,
    scene: &'static str,
}

impl OpenReply {
    fn new(scenes: Arc<Scenes>, scene: &'static str) -> Self {
        edit(&scenes, scene, |scene| scene.open_replies += 1);
        Self { scenes, scene }
    }

    /// No two requests cost the same, so that one that is counted in another's place shows.
    fn charge(&self) -> Tokens {
        let earlier: usize = self
            .scenes
            .borrow()
            .values()
            .map(|scene| scene.bill.len())
            .sum();
        let number = earlier as i64 + 1;
        let tokens = Tokens {
            input: 100 + number,
            cache_read: 640 * number,
            output: 20 + number,
            ..Tokens::default()
        };
        edit(&self.scenes, self.scene, |scene| scene.bill.push(tokens));
        tokens
    }
}

impl Drop for OpenReply {
    fn drop(&mut self) {
        edit(&self.scenes, self.scene, |scene| scene.open_replies -= 1);
    }
}
