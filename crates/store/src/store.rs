use std::{path::PathBuf, sync::Arc};

use tokio::sync::watch;
use toolsift_config::{Paths, StoreSettings};

use crate::{
    Approvals, CallLog, Listings, Logins, Masks, Results, StoreError, VectorCache,
    redis::{Redis, SharedMasks, SharedVectors},
    sqlite::{ApprovalsFile, CatalogFile, LogFile, MasksFile, ResultsFile, VectorsFile},
};

/// Where everything is kept: in Redis if the config names one, and else in files.
#[derive(Clone, Default)]
pub struct Store {
    cache_dir: PathBuf,
    state_dir: PathBuf,
    redis: Option<Arc<Redis>>,
}

impl Store {
    /// A Redis that is down is no error: it is used from when it answers.
    pub fn open(settings: Option<&StoreSettings>, paths: &Paths) -> Result<Self, StoreError> {
        Ok(Self {
            cache_dir: paths.cache_dir.clone(),
            state_dir: paths.state_dir.clone(),
            redis: settings.map(Redis::open).transpose()?,
        })
    }

    /// Those that it was opened with.
    pub fn settings(&self) -> Option<&StoreSettings> {
        self.redis.as_ref().map(|redis| &redis.settings)
    }

    /// Fails while Redis is down, as last seen, so it costs nothing.
    pub fn check(&self) -> Result<(), StoreError> {
        self.redis.as_ref().map_or(Ok(()), |redis| redis.link.check())
    }

    /// Tells when a replica has stored a listing or an approval, and when an outage has ended.
    pub fn changes(&self) -> Option<watch::Receiver<()>> {
        self.redis.as_ref().map(|redis| redis.changes.subscribe())
    }

    pub fn listings(&self) -> Result<Arc<dyn Listings>, StoreError> {
        Ok(match &self.redis {
            Some(redis) => redis.clone(),
            None => Arc::new(CatalogFile::open(&self.cache_dir)?),
        })
    }

    pub fn vectors(&self, model: &str) -> Result<Arc<dyn VectorCache>, StoreError> {
        Ok(match &self.redis {
            Some(redis) => Arc::new(SharedVectors::new(redis.clone(), model)),
            None => Arc::new(VectorsFile::open(&self.cache_dir, model)?),
        })
    }

    pub fn approvals(&self) -> Arc<dyn Approvals> {
        match &self.redis {
            Some(redis) => redis.clone(),
            None => Arc::new(ApprovalsFile::open(&self.state_dir)),
        }
    }

    pub fn results(&self) -> Arc<dyn Results> {
        match &self.redis {
            Some(redis) => redis.clone(),
            None => Arc::new(ResultsFile::open(&self.state_dir)),
        }
    }

    pub fn masks(&self) -> Result<Arc<dyn Masks>, StoreError> {
        Ok(match &self.redis {
            Some(redis) => Arc::new(SharedMasks::new(redis.clone())?),
            None => Arc::new(MasksFile::open(&self.state_dir)?),
        })
    }

    pub fn call_log(&self) -> Result<Arc<dyn CallLog>, StoreError> {
        Ok(match &self.redis {
            Some(redis) => redis.clone(),
            None => Arc::new(LogFile::open(&self.state_dir)?),
        })
    }

    /// Absent without Redis, where each login is a file of its own.
    pub fn logins(&self) -> Option<Logins> {
        self.redis.clone().map(Logins)
    }
}
