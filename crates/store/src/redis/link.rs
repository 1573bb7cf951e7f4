//! Connections to Redis. Once it fails to answer, every request fails at once until a probe
//! succeeds, so that an outage costs one wait.

use std::{
    io,
    sync::{Mutex, mpsc},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use redis::{
    Client, Cmd, Connection, ConnectionAddr, FromRedisValue, IntoConnectionInfo, Pipeline,
    RedisResult, TlsCertificates, io::tcp::TcpSettings,
};

use super::locked;
use crate::StoreError;

/// For each read or write, so a large value may take longer.
const SILENCE: Duration = Duration::from_secs(1);
const CONNECTING: Duration = Duration::from_secs(2);
const MOST_IDLE: usize = 8;

pub(crate) struct Link {
    client: Client,
    idle: Mutex<Vec<Connection>>,
    /// Its cause, while there is one.
    outage: Mutex<Option<String>>,
}

impl Link {
    pub fn new(url: &str) -> Result<Self, StoreError> {
        let client = client(url).map_err(|error| StoreError::Unreachable {
            address: "its address".to_owned(),
            cause: error.category().to_owned(),
        })?;
        Ok(Self { client, idle: Mutex::default(), outage: Mutex::default() })
    }

    /// Fails during an outage.
    pub fn check(&self) -> Result<(), StoreError> {
        locked(&self.outage).clone().map_or(Ok(()), |cause| Err(self.unreachable(cause)))
    }

    pub fn run<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, StoreError> {
        self.guarded(|connection| command.query(connection))
    }

    pub fn run_all(&self, commands: &Pipeline) -> Result<(), StoreError> {
        self.guarded(|connection| commands.exec(connection))
    }

    /// Is sent even during an outage, and ends it by succeeding.
    pub fn probe<T: FromRedisValue>(&self, command: &Cmd) -> Option<T> {
        let outcome = self.attempt(|connection| command.query(connection));
        match &outcome {
            Ok(_) if locked(&self.outage).take().is_some() => {
                tracing::warn!("the store at {} is back", self.address());
            }
            Ok(_) => {}
            Err(error) => drop(self.trip(error)),
        }
        outcome.ok()
    }

    fn guarded<T>(
        &self,
        work: impl Fn(&mut Connection) -> RedisResult<T>,
    ) -> Result<T, StoreError> {
        self.check()?;
        self.attempt(work).map_err(|error| match error.is_io_error() {
            true => self.trip(&error),
            false => StoreError::Refused { address: self.address(), cause: self.cause(&error) },
        })
    }

    /// A connection that fails is dropped: it may owe a reply, or lead to a demoted primary.
    fn attempt<T>(&self, work: impl Fn(&mut Connection) -> RedisResult<T>) -> RedisResult<T> {
        let on = |mut connection| {
            let value = work(&mut connection)?;
            let mut idle = locked(&self.idle);
            if idle.len() < MOST_IDLE {
                idle.push(connection);
            }
            Ok(value)
        };
        let idle = locked(&self.idle).pop();
        let outcome: Option<RedisResult<T>> = idle.map(on);
        match outcome {
            // Redis has restarted, or has closed it for being idle.
            Some(Err(error)) if error.is_io_error() && !error.is_timeout() => on(self.connect()?),
            Some(outcome) => outcome,
            None => on(self.connect()?),
        }
    }

    fn connect(&self) -> RedisResult<Connection> {
        let (client, (sender, connected)) = (self.client.clone(), mpsc::channel());
        // Its own thread, since the look-up of a name has no time limit.
        std::thread::Builder::new()
            .spawn(move || drop(sender.send(client.get_connection_with_timeout(CONNECTING))))?;
        let connection = connected
            .recv_timeout(CONNECTING)
            .map_err(|_| io::Error::from(io::ErrorKind::TimedOut))??;
        connection.set_read_timeout(Some(SILENCE))?;
        connection.set_write_timeout(Some(SILENCE))?;
        Ok(connection)
    }

    fn trip(&self, error: &redis::RedisError) -> StoreError {
        let cause = self.cause(error);
        let is_new = locked(&self.outage).replace(cause.clone()).is_none();
        locked(&self.idle).clear();
        let error = self.unreachable(cause);
        if is_new {
            tracing::warn!("{error}");
        }
        error
    }

    fn unreachable(&self, cause: String) -> StoreError {
        StoreError::Unreachable { address: self.address(), cause }
    }

    fn address(&self) -> String {
        self.client.get_connection_info().addr().to_string()
    }

    fn cause(&self, error: &redis::RedisError) -> String {
        if error.is_timeout() {
            return "it does not answer".to_owned();
        }
        // A server that does not know AUTH quotes its arguments.
        match self.client.get_connection_info().redis_settings().password() {
            Some(password) => error.to_string().replace(password, "[redacted]"),
            None => error.to_string(),
        }
    }
}

fn client(url: &str) -> RedisResult<Client> {
    let tcp = TcpSettings::default().set_nodelay(true);
    let target = url.into_connection_info()?.set_tcp_settings(tcp);
    if !matches!(target.addr(), ConnectionAddr::TcpTls { .. }) {
        return Client::open(target);
    }
    let roots = toolsift_http::roots().into_iter().map(|root| {
        let root = BASE64_STANDARD.encode(root);
        format!("-----BEGIN CERTIFICATE-----\n{root}\n-----END CERTIFICATE-----\n")
    });
    let root_cert = Some(String::from_iter(roots).into_bytes());
    Client::build_with_tls(target, TlsCertificates { client_tls: None, root_cert })
}
