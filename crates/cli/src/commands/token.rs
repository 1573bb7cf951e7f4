use std::process::ExitCode;

use anyhow::{Context as _, Result, ensure};
use toolsift_config::{Editor, Identity, TokenHash};
use toolsift_listen::new_token;
use toolsift_shape::text::count;

use crate::{context::Context, output};

#[derive(clap::Args)]
pub struct Token {
    /// The identity, which is added if it is new. --profile sets its profile
    name: String,
    /// Make none, and withdraw all that it has
    #[arg(long)]
    revoke: bool,
}

impl Token {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (name, path) = (&self.name, &context.paths.config_file);
        ensure!(
            Identity::is_name(name),
            "this cannot be the name of an identity\n  help: {}",
            Identity::NAME_RULE
        );
        let mut editor = Editor::open(path)?;
        // It also refuses a profile that does not exist.
        let config = context.config()?;
        let known = config.identities.named(name);
        if self.revoke {
            let known = known.with_context(|| format!("the config has no identity `{name}`"))?;
            editor.revoke_tokens(name);
            editor.save()?;
            output::print(&format!("Revoked {} of {name}", count(known.tokens, "token")))?;
            return Ok(ExitCode::SUCCESS);
        }
        let token = new_token()?;
        editor.add_token(name, TokenHash::of(token.expose()), context.profile.as_deref());
        editor.save()?;
        let profile =
            context.profile.as_ref().or(known.and_then(|it| it.identity.profile.as_ref()));
        let reach = match profile {
            Some(profile) => format!("the profile {profile}"),
            None => "no profile, and so every tool".to_owned(),
        };
        output::say(&format!(
            "{name} has {reach}. This token is shown once; its hash is in {}",
            path.display()
        ));
        output::print(token.expose())?;
        Ok(ExitCode::SUCCESS)
    }
}
