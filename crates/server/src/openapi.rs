//! What the routes' own annotations would all have to repeat.

use utoipa::openapi::path::{ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Info, OpenApi, Ref, Required, ResponseBuilder};
use utoipa::{PartialSchema, ToSchema};

use crate::auth::COOKIE_NAME;
use crate::error::{ErrorBody, ErrorDetail};

pub fn complete(mut document: OpenApi) -> OpenApi {
    document.info = Info::new("Pier", env!("CARGO_PKG_VERSION"));
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    components.add_security_scheme("login", SecurityScheme::ApiKey(ApiKey::Cookie(ApiKeyValue::new(COOKIE_NAME))));
    components.schemas.insert(ErrorBody::name().into(), ErrorBody::schema());
    components.schemas.insert(ErrorDetail::name().into(), ErrorDetail::schema());
    document.security = Some(["token", "login"].map(|scheme| SecurityRequirement::new(scheme, [""; 0])).into());

    let error = Content::new(Some(Ref::from_schema_name(ErrorBody::name())));
    let error = ResponseBuilder::new().description("A refusal or a failure").content("application/json", error).build();
    for (path, item) in &mut document.paths.paths {
        let names = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
        for operation in
            [&mut item.get, &mut item.put, &mut item.post, &mut item.patch, &mut item.delete].into_iter().flatten()
        {
            operation.responses.responses.insert("default".into(), error.clone().into());
            let parameters = operation.parameters.get_or_insert_default();
            let declared = serde_json::to_value(&*parameters).unwrap_or_default();
            let is_declared =
                |name: &&str| declared.as_array().is_some_and(|all| all.iter().any(|one| one["name"] == **name));
            for name in names.clone().filter(|name| !is_declared(name)) {
                let parameter =
                    ParameterBuilder::new().name(name).parameter_in(ParameterIn::Path).required(Required::True);
                parameters.push(parameter.schema(Some(String::schema())).build().into());
            }
        }
    }
    document
}
