use std::time::SystemTime;

use redis::{cmd, pipe};

use super::{Redis, script};
use crate::{Document, Results, Retention, StoreError, milliseconds, results::cutoff};

/// Redis refuses an expiry that overflows.
const LONGEST_MILLISECONDS: u128 = 1 << 50;

/// Queues a result's size and key, and drops the oldest while they have expired or take its room.
const MAKE_ROOM: &str = "
    local size, room = tonumber(ARGV[1]), tonumber(ARGV[2])
    local total = redis.call('EXISTS', KEYS[2]) * (redis.call('GET', KEYS[3]) or 0) + size
    while true do
        local bytes, key = string.match(redis.call('LINDEX', KEYS[2], 0) or '', '(%d+) (.*)')
        if not key or (total <= room and redis.call('EXISTS', key) == 1) then break end
        redis.call('UNLINK', key)
        redis.call('LPOP', KEYS[2])
        total = total - bytes
    end
    redis.call('RPUSH', KEYS[2], ARGV[1] .. ' ' .. KEYS[1])
    redis.call('SET', KEYS[3], string.format('%d', math.max(total, size)))";

impl Results for Redis {
    fn put(&self, handle: &str, it: &Document, keep: Retention) -> Result<(), StoreError> {
        let key = self.key("result", handle);
        let (queue, total) = (self.key("results", "queue"), self.key("results", "bytes"));
        let mut commands = pipe();
        commands.add_command(script(MAKE_ROOM, &[&key, &queue, &total]));
        commands.arg((it.bytes(), keep.bytes));
        commands.cmd("HSET").arg((&key, "at", milliseconds(SystemTime::now()), "text", &it.text));
        commands.arg(it.data.as_ref().map(|data| ("data", data)));
        commands
            .cmd("PEXPIRE")
            .arg(&key)
            .arg(keep.age.as_millis().min(LONGEST_MILLISECONDS) as u64);
        self.link.run_all(commands.atomic())
    }

    fn get(&self, handle: &str, keep: Retention) -> Result<Option<Document>, StoreError> {
        let (at, text, data): (Option<i64>, Option<String>, _) =
            self.link.run(cmd("HMGET").arg((self.key("result", handle), "at", "text", "data")))?;
        // The config may have shortened its life since.
        Ok(text.filter(|_| at > Some(cutoff(keep.age))).map(|text| Document { text, data }))
    }
}
