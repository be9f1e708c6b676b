//! An empty database of either kind.

use std::time::Duration;

use pier_store::Store;
use tempfile::TempDir;
use tokio_postgres::{Client, NoTls};

pub enum Place {
    Sqlite(TempDir),
    Postgres { url: String },
}

/// Makes two tests of each function, one for each database.
macro_rules! on_both {
    ($($test:ident),* $(,)?) => {
        mod sqlite {$(
            #[tokio::test]
            async fn $test() {
                super::$test(&crate::Place::sqlite()).await;
            }
        )*}
        mod postgres {$(
            #[tokio::test]
            async fn $test() {
                super::$test(&crate::Place::postgres().await).await;
            }
        )*}
    };
}
pub(crate) use on_both;

impl Place {
    pub fn sqlite() -> Self {
        Self::Sqlite(tempfile::tempdir().unwrap())
    }

    pub async fn postgres() -> Self {
        let server = std::env::var("PIER_TEST_POSTGRES").expect("scripts/test starts PostgreSQL and sets this");
        let name = format!("test_{}", uuid::Uuid::now_v7().simple());
        client(&server).await.batch_execute(&format!("CREATE DATABASE {name}")).await.unwrap();
        Self::Postgres { url: format!("{server}&dbname={name}") }
    }

    /// One more process. Its lease outlasts any test.
    pub async fn open(&self) -> Store {
        match self {
            Self::Sqlite(folder) => Store::open(folder.path()).unwrap(),
            Self::Postgres { url } => Store::connect(url, Duration::from_secs(600)).await.unwrap(),
        }
    }

    /// Goes behind the store's back.
    pub async fn execute(&self, sql: &str) {
        match self {
            Self::Sqlite(folder) => sqlite(folder).execute_batch(sql).unwrap(),
            Self::Postgres { url } => client(url).await.batch_execute(sql).await.unwrap(),
        }
    }

    pub async fn number(&self, sql: &str) -> i64 {
        match self {
            Self::Sqlite(folder) => sqlite(folder).query_row(sql, [], |row| row.get(0)).unwrap(),
            Self::Postgres { url } => client(url).await.query_one(sql, &[]).await.unwrap().get(0),
        }
    }

    pub async fn add_workspace(&self, id: &str) {
        self.execute(&format!("INSERT INTO workspaces (id, name) VALUES ('{id}', '{id}')")).await;
    }

    /// Makes every process so far look dead to those that come later.
    pub async fn forget_processes(&self) {
        match self {
            Self::Sqlite(folder) => std::fs::remove_dir_all(folder.path().join("owners")).unwrap(),
            Self::Postgres { .. } => self.execute("DELETE FROM processes").await,
        }
    }
}

fn sqlite(folder: &TempDir) -> rusqlite::Connection {
    rusqlite::Connection::open(folder.path().join("pier.sqlite")).unwrap()
}

pub async fn client(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}
