//! Just enough of a sign-in service. The code `good`, or a refresh, earns the fixture's token.
//! The code `stale` earns one that it refuses.

use std::sync::Arc;

use axum::{
    Router,
    extract::State,
    http::StatusCode,
    routing::{get, post},
};
use serde_json::json;

use crate::{Fault, protocol::Fixture};

pub fn routes(origin: &str, fixture: &Fixture) -> Router<Arc<Fixture>> {
    let is_split = fixture.has(Fault::SplitIssuer);
    let pages = if is_split { "http://localhost:1" } else { origin };
    let metadata = json!({
        "issuer": origin,
        "authorization_endpoint": format!("{pages}/authorize"),
        "token_endpoint": format!("{origin}/token"),
        "registration_endpoint": format!("{origin}/register"),
        "token_endpoint_auth_methods_supported": ["client_secret_post"],
        "authorization_response_iss_parameter_supported": !is_split,
        "client_id_metadata_document_supported": fixture.has(Fault::ReadDocuments),
    });
    let client = r#"{"client_id": "registered", "redirect_uris": []}"#;
    let metadata = metadata.to_string();
    Router::new()
        .route("/.well-known/oauth-authorization-server", get(move || async { metadata }))
        .route("/register", post(move || async move { client }))
        .route("/token", post(grant))
}

async fn grant(
    State(fixture): State<Arc<Fixture>>,
    form: String,
) -> (StatusCode, [(&'static str, &'static str); 1], String) {
    fixture.record(&format!("token {form}"));
    let may_refresh = form.contains("refresh_token=") && !fixture.has(Fault::RefuseRefresh);
    let tokens = |access| json!({ "token_type": "Bearer", "access_token": access, "refresh_token": "canary-refresh" });
    let (status, reply) = if may_refresh || form.contains("code=good") {
        (StatusCode::OK, tokens(fixture.options.token.as_deref()))
    } else if form.contains("code=stale") {
        (StatusCode::OK, tokens(Some("canary-stale")))
    } else {
        (StatusCode::BAD_REQUEST, json!({ "error": "invalid_client", "error_description": form }))
    };
    (status, [("content-type", "application/json")], reply.to_string())
}
