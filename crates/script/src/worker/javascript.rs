//! QuickJS, with the globals of `prelude.js` and an event loop of one pipe.

use rquickjs::{Context, Ctx, Error, Function, Object, Runtime, Value, context::EvalOptions};

use super::{receive, report};
use crate::{
    Failure, Limits, Request,
    message::{Answer, Report},
};

const PRELUDE: &str = include_str!("prelude.js");
/// The name of the script in a stack trace.
const FILE: &str = "script";
/// Well within the smallest main thread, which is that of Windows.
const STACK: usize = 768 << 10;
const LONGEST_MESSAGE: usize = 4000;

pub(super) fn run(code: &str, params: &str, limits: Limits) -> Result<String, String> {
    let runtime = Runtime::new().map_err(|error| error.to_string())?;
    let context = Context::full(&runtime).map_err(|error| error.to_string())?;
    runtime.set_memory_limit(limits.memory);
    runtime.set_max_stack_size(STACK);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(
        |ctx, promise, reason, is_handled| {
            let track = ctx.globals().get::<_, Function>("__rejected");
            let _ = track.and_then(|track| track.call::<_, ()>((promise, reason, is_handled)));
        },
    )));

    let failure = context.with(|ctx| {
        drive(&ctx, code, params).map_err(|_| {
            let thrown = ctx.catch();
            (field(&thrown, "stack"), describe(&ctx, &thrown))
        })
    });
    // The process is about to end, and freeing what a script built may take long.
    std::mem::forget((context, runtime));
    failure.map_err(|(stack, message)| {
        let message = match message.as_str() {
            // Where there is no memory left even for the error, null is thrown.
            "InternalError: out of memory" | "null" => Failure::Memory(limits.memory).to_string(),
            _ => message[..message.floor_char_boundary(LONGEST_MESSAGE)].to_owned(),
        };
        // A syntax error in the wrapper is one of something left open.
        let line = line_in(&stack.unwrap_or_default()).map(|line| line.min(code.lines().count()));
        line.map_or(message.clone(), |line| format!("line {line}: {message}"))
    })
}

fn drive(ctx: &Ctx, code: &str, params: &str) -> rquickjs::Result<String> {
    let events = start(ctx, code, params)?;
    let (outcome, answer): (Function, Function) = (events.get("outcome")?, events.get("answer")?);
    loop {
        ctx.drain_jobs()
            .map_err(|error| error.into_value(ctx).map_or(Error::Exception, |it| ctx.throw(it)))?;
        if let Some(result) = outcome.call(())? {
            return Ok(result);
        }
        report(&Report::Waiting);
        let Answer { id, outcome } = receive();
        answer.call::<_, ()>((id, outcome.is_ok(), outcome.unwrap_or_else(|message| message)))?;
    }
}

/// Runs the script up to its first `await`, and returns the prelude's side of the event loop.
fn start<'js>(ctx: &Ctx<'js>, code: &str, params: &str) -> rquickjs::Result<Object<'js>> {
    let host = Object::new(ctx.clone())?;
    let request = |id, kind, json| report(&Report::Request(id, Request { kind, json }));
    host.set("request", Function::new(ctx.clone(), request)?)?;
    let sleep = |id, milliseconds| report(&Report::Sleep { id, milliseconds });
    host.set("sleep", Function::new(ctx.clone(), sleep)?)?;
    host.set("log", Function::new(ctx.clone(), |line| report(&Report::Log(line)))?)?;
    host.set("literal", Function::new(ctx.clone(), || report(&Report::Literal))?)?;
    let events: Object = ctx.eval::<Function, _>(PRELUDE)?.call((host, params))?;

    let mut options = EvalOptions::default();
    (options.filename, options.strict) = (Some(FILE.to_owned()), false);
    let code = code.strip_prefix("#!").map_or(code.to_owned(), |rest| format!("//{rest}"));
    // On the script's first line, so that its lines keep their numbers.
    let main: Value = ctx.eval_with_options(format!("(async () => {{{code}\n}})"), options)?;
    events.get::<_, Function>("start")?.call::<_, ()>((main,))?;
    Ok(events)
}

fn field(value: &Value, name: &str) -> Option<String> {
    value.as_object()?.get(name).ok()
}

fn describe<'js>(ctx: &Ctx<'js>, thrown: &Value<'js>) -> String {
    match field(thrown, "name").zip(field(thrown, "message")) {
        Some((name, message)) => format!("{name}: {message}"),
        None => (ctx.json_stringify(thrown).ok().flatten())
            .and_then(|json| json.to_string().ok())
            .unwrap_or("it threw what cannot be shown".to_owned()),
    }
}

fn line_in(stack: &str) -> Option<usize> {
    let mut places = stack.split([' ', '(']);
    places.find_map(|place| place.strip_prefix(FILE)?.split(':').nth(1)?.trim().parse().ok())
}
