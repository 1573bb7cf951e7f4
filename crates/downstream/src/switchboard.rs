//! Which of the requests under way a server's message belongs to.
//!
//! Progress names its request, and so does the stream of a Streamable HTTP response. Over stdio
//! nothing else does, so there a message belongs to the one call that is running. To make that
//! the usual case, calls that must be told apart take turns.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use rmcp::{
    ErrorData,
    model::{ProgressToken, RequestId},
};
use serde_json::Value;
use tokio::{
    sync::{Mutex, Notify, watch},
    time::{Instant, sleep, timeout},
};
use toolsift_wire::Relayed;

use crate::{
    Audience, Caller, Era,
    caller::{LIST_ROOTS, PROGRESS},
    until,
};

/// How long a call waits for its turn. Most servers never ask, and most that do ask at once.
const TURN: Duration = Duration::from_millis(200);
const TURN_AFTER_A_QUESTION: Duration = Duration::from_secs(5);
/// How long a question waits for other calls to finish, which leaves the one that asked.
const HOLD: Duration = Duration::from_secs(3);
/// A server gives no sign that it has taken on its roots, and a call must not overtake them.
const ROOTS_SETTLING: Duration = Duration::from_millis(250);
const MOST_QUESTIONS: usize = 256;

pub(crate) struct Switchboard {
    board: watch::Sender<Board>,
    queue: Mutex<()>,
    pub audience: watch::Receiver<Audience>,
}

#[derive(Default)]
struct Board {
    /// By serial, and so oldest first.
    routes: BTreeMap<u64, Box<Route>>,
    last_serial: u64,
    /// Those that the server waits for, whether or not they have been passed on.
    questions: usize,
    roots_questions: usize,
    has_asked: bool,
    /// When it last got roots that it had asked for outside any call.
    roots_given_at: Option<Instant>,
}

struct Route {
    serial: u64,
    sent_as: Option<(RequestId, ProgressToken)>,
    /// Absent for our own requests.
    caller: Option<Caller>,
    heard_at: Instant,
    questions: usize,
    unreadable: Arc<Notify>,
}

/// A request's place on the board, until it is dropped.
pub(crate) struct Line<'a> {
    board: &'a watch::Sender<Board>,
    serial: u64,
    /// Signals that its reply came, and was too broken to name it.
    pub unreadable: Arc<Notify>,
}

impl Board {
    fn route(&mut self, serial: u64) -> Option<&mut Route> {
        self.routes.get_mut(&serial).map(Box::as_mut)
    }

    fn calls(&self) -> impl Iterator<Item = (&Route, &Caller)> {
        self.routes.values().filter_map(|route| Some((&**route, route.caller.as_ref()?)))
    }

    /// The calls that `message` may be from. One that waits for an answer is taken to be silent.
    fn sources(&self, message: &Relayed) -> Vec<(&Route, &Caller)> {
        let is_any_running = self.calls().any(|(route, _)| route.questions == 0);
        let may_be_it = |route: &Route| match &message.during {
            Some(request) => route.sent_as.as_ref().is_some_and(|(id, _)| id == request),
            None => route.questions == 0 || !is_any_running,
        };
        self.calls().filter(|(route, _)| may_be_it(route)).collect()
    }

    /// Whom `message` is for, where there is no doubt. A legacy client does not care which of
    /// its calls a message came with, and roots are the same for all of a client's calls.
    fn recipient(&self, message: &Relayed) -> Option<(u64, Caller)> {
        let sources = self.sources(message);
        let (route, caller) = sources.first()?;
        let is_for_any = caller.era == Era::Legacy || message.method == LIST_ROOTS;
        (sources.len() == 1 || (is_for_any && is_one_client(&sources)))
            .then(|| (route.serial, (*caller).clone()))
    }

    /// The answer returns to the request that asked, so among one client's calls a wrong guess
    /// does no harm. Older calls had their turn to ask, so the newest get the open questions.
    fn likeliest(&self, message: &Relayed) -> Option<(u64, Caller)> {
        let sources = self.sources(message);
        let passed_on: usize = self.routes.values().map(|route| route.questions).sum();
        let held = self.questions.saturating_sub(passed_on + self.roots_questions).max(1);
        let (route, caller) = sources.get(sources.len().saturating_sub(held))?;
        is_one_client(&sources).then(|| (route.serial, (*caller).clone()))
    }

    /// Whether the user of this call is being asked something.
    fn is_asking(&self, caller: &Caller) -> bool {
        self.calls().any(|(route, other)| route.questions > 0 && other.client == caller.client)
    }
}

fn is_one_client(calls: &[(&Route, &Caller)]) -> bool {
    calls.windows(2).all(|two| two[0].1.client == two[1].1.client)
}

fn has_roots(caller: &Caller) -> bool {
    caller.abilities.can_answer(LIST_ROOTS, &Value::Null)
}

impl Switchboard {
    pub fn new(audience: watch::Receiver<Audience>) -> Self {
        Self { board: Default::default(), queue: Mutex::new(()), audience }
    }

    pub async fn enter(&self, caller: Option<&Caller>, takes_turns: bool) -> Line<'_> {
        let (mut serial, unreadable) = (0, Arc::new(Notify::new()));
        let add = |board: &mut Board| {
            board.last_serial += 1;
            serial = board.last_serial;
            board.routes.insert(
                serial,
                Box::new(Route {
                    serial,
                    sent_as: None,
                    caller: caller.cloned(),
                    heard_at: Instant::now(),
                    questions: 0,
                    unreadable: unreadable.clone(),
                }),
            );
        };
        self.change_in_turn(takes_turns, add).await;
        let line = Line { board: &self.board, serial, unreadable };
        if caller.is_some_and(has_roots) && self.board.borrow().roots_questions > 0 {
            let _ = timeout(
                HOLD,
                until(&self.board, |board| (board.roots_questions == 0).then_some(())),
            )
            .await;
            sleep(ROOTS_SETTLING).await;
        }
        // A quick client has answered before its call gets here.
        let given_at = self.board.borrow().roots_given_at;
        if let Some(left) =
            caller.and(given_at).and_then(|it| ROOTS_SETTLING.checked_sub(it.elapsed()))
        {
            sleep(left).await;
        }
        line
    }

    async fn change_in_turn(&self, takes_turns: bool, change: impl FnOnce(&mut Board)) {
        let turn = async {
            let first_in_queue = self.queue.lock().await;
            until(&self.board, |board| {
                board.calls().all(|(route, _)| route.questions > 0).then_some(())
            })
            .await;
            first_in_queue
        };
        let patience = if self.board.borrow().has_asked { TURN_AFTER_A_QUESTION } else { TURN };
        let _turn = if takes_turns { timeout(patience, turn).await.ok() } else { None };
        crate::change(&self.board, change);
    }

    pub fn tell(&self, notice: Relayed) {
        self.board.send_if_modified(|board| {
            if notice.method == PROGRESS {
                let token = serde_json::from_str(&notice.params["progressToken"].to_string()).ok();
                let has_token = |route: &&mut Box<Route>| {
                    route.sent_as.as_ref().is_some_and(|(_, own)| Some(own) == token.as_ref())
                };
                if let Some(route) = board.routes.values_mut().find(has_token) {
                    route.heard_at = Instant::now();
                    route.caller.iter().for_each(|caller| caller.tell(notice.clone()));
                }
            } else if notice.method == Relayed::UNREADABLE {
                if let (1, Some(only)) = (board.routes.len(), board.routes.values().next()) {
                    only.unreadable.notify_one();
                }
            } else if let Some((_, caller)) = board.recipient(&notice) {
                caller.tell(notice);
            } else if let Some(listener) = self.audience.borrow().listener() {
                listener.tell(notice);
            }
            false
        });
    }

    pub async fn ask(&self, question: Relayed) -> Result<Value, ErrorData> {
        let refusal = |why: &str| ErrorData::invalid_request(format!("toolsift: {why}"), None);
        if self.board.borrow().questions >= MOST_QUESTIONS {
            return Err(refusal(&format!("{MOST_QUESTIONS} requests are open already")));
        }
        let is_for_roots = question.method == LIST_ROOTS;
        let mut open = OpenQuestion::new(&self.board, is_for_roots);
        let audience = self.audience.borrow().clone();
        let has_calls = !self.board.borrow().sources(&question).is_empty();
        let key = question.method.split('/').next().unwrap_or_default();
        let answer = match (&audience, audience.listener()) {
            (_, Some(listener)) if is_for_roots || !has_calls => {
                listener.ask(key, question.clone()).await
            }
            // A modern client can be asked only in reply to some requests, so wait for one.
            (Audience::One(client), None) if is_for_roots && has_roots(client) => loop {
                let able = |board: &Board| board.recipient(&question).filter(|it| has_roots(&it.1));
                let (serial, caller) = until(&self.board, able).await;
                if let Some(answer) = open.put_to(serial, caller, key, &question).await {
                    break Some(answer);
                }
                until(&self.board, |board| (!board.routes.contains_key(&serial)).then_some(()))
                    .await;
            },
            _ if !has_calls => {
                return Err(refusal("no call is under way whose client could answer"));
            }
            _ => {
                let recipient = until(&self.board, |board| board.recipient(&question));
                let (serial, caller) = (timeout(HOLD, recipient).await.ok())
                    .or_else(|| self.board.borrow().likeliest(&question))
                    .ok_or_else(|| refusal("it is not known which client's call this is for"))?;
                let takes_turns = question.during.is_none() && audience.listener().is_none();
                let answer = open.put_to(serial, caller, key, &question).await;
                // With its answer the call runs again, and may ask again.
                self.change_in_turn(takes_turns, |board| open.leave(board)).await;
                answer
            }
        };
        if is_for_roots && !has_calls && matches!(answer, Some(Ok(_))) {
            self.board.send_modify(|board| board.roots_given_at = Some(Instant::now()));
        }
        answer.unwrap_or_else(|| Err(refusal("the client did not answer")))
    }
}

/// Counts a question for as long as the server waits for it.
struct OpenQuestion<'a> {
    board: &'a watch::Sender<Board>,
    is_for_roots: bool,
    route: Option<u64>,
}

impl<'a> OpenQuestion<'a> {
    fn new(board: &'a watch::Sender<Board>, is_for_roots: bool) -> Self {
        board.send_modify(|board| {
            board.questions += 1;
            board.roots_questions += usize::from(is_for_roots);
            board.has_asked |= !is_for_roots;
        });
        Self { board, is_for_roots, route: None }
    }

    /// Lets go of `caller` at once, since its request ends only when no copy is left.
    fn put_to(
        &mut self,
        serial: u64,
        caller: Caller,
        key: &str,
        question: &Relayed,
    ) -> impl Future<Output = Option<Result<Value, ErrorData>>> + use<> {
        self.route = Some(serial);
        self.board
            .send_modify(|board| board.route(serial).into_iter().for_each(|it| it.questions += 1));
        caller.ask(key, question.clone())
    }

    fn leave(&mut self, board: &mut Board) {
        if let Some(route) = self.route.take().and_then(|serial| board.route(serial)) {
            (route.questions, route.heard_at) = (route.questions - 1, Instant::now());
        }
    }
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        self.board.send_modify(|board| {
            self.leave(board);
            board.questions -= 1;
            board.roots_questions -= usize::from(self.is_for_roots);
        });
    }
}

impl Line<'_> {
    pub fn sent_as(&self, id: RequestId, token: ProgressToken) {
        self.board.send_if_modified(|board| {
            if let Some(route) = board.route(self.serial) {
                (route.sent_as, route.heard_at) = (Some((id, token)), Instant::now());
            }
            false
        });
    }

    /// When the request last showed life. While its user is thinking, that is now.
    pub fn heard_at(&self) -> Instant {
        let board = self.board.borrow();
        let route = board.routes.get(&self.serial);
        let idle = route.filter(|it| !it.caller.as_ref().is_some_and(|it| board.is_asking(it)));
        idle.map_or_else(Instant::now, |route| route.heard_at)
    }
}

impl Drop for Line<'_> {
    fn drop(&mut self) {
        crate::change(self.board, |board| drop(board.routes.remove(&self.serial)));
    }
}
