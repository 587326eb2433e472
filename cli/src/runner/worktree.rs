//! The files of one attempt.

use profclaw_api::ApiError;

use super::git::Git;

pub(super) struct Worktree {
    pub(super) git: Git,
    /// What the setup left that git does not ignore, as `-z` output.
    setup_files: Vec<u8>,
}

impl Worktree {
    pub(super) fn new(git: Git) -> Self {
        Self { git, setup_files: Vec::new() }
    }

    /// Keeps what is untracked now out of every commit: installed packages, a copied `.env`.
    pub(super) async fn leave_out_untracked_files(&mut self) -> Result<(), ApiError> {
        let list = ["ls-files", "--others", "--exclude-standard", "-z"];
        self.setup_files = self.git.pipe(&list, b"").await?;
        Ok(())
    }

    /// Commits what is there, on top of any commits that the agent made. It moves no branch,
    /// because the agent may have switched to one that is not the runner's.
    pub(super) async fn commit(&self, message: &str) -> Result<String, ApiError> {
        self.git.run(&["add", "--all"]).await?;
        let unstage = ["update-index", "--force-remove", "-z", "--stdin"];
        self.git.pipe(&unstage, &self.setup_files).await?;
        let tree = self.git.run(&["write-tree"]).await?;
        let head = self.git.run(&["rev-parse", "HEAD"]).await?;
        self.git.commit(&tree, &head, message).await
    }

    /// Untracked files stay, so that a check finds its dependencies and its build cache.
    pub(super) async fn check_out(&self, commit: &str) -> Result<(), ApiError> {
        self.git.run(&["checkout", "--quiet", "--force", "--detach", commit]).await.map(drop)
    }
}
