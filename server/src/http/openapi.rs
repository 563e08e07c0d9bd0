//! The OpenAPI document, with its schemas made from the types that the routes read and write.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::wire::{AnswerRequest, ErrorResponse, ListResponse, TaskRequest, TaskResponse};

pub fn document() -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.definitions_path = "/components/schemas".into();
    let mut schemas = settings.into_generator();
    let body = |about: &str, schema| json!({ "description": about, "content": { "application/json": { "schema": schema } } });
    let task = body("The task as it stands.", schemas.subschema_for::<TaskResponse>());
    let error = body("What is wrong with the request.", schemas.subschema_for::<ErrorResponse>());
    let list = body("The workspace's tasks.", schemas.subschema_for::<ListResponse>());
    let new_task = body("What to do.", schemas.subschema_for::<TaskRequest>());
    let answer = body("A choice, or text.", schemas.subschema_for::<AnswerRequest>());
    let events = json!({
        "description": "Events named `task`, `snapshot` and `event`, until the task ends.",
        "content": { "text/event-stream": { "schema": { "type": "string" } } },
    });
    let id =
        json!({ "name": "id", "in": "path", "required": true, "schema": { "type": "string" } });
    let wait = |default: bool| {
        json!({
            "name": "wait",
            "in": "query",
            "description": "Respond only when the task has ended or needs an approval.",
            "schema": { "type": "boolean", "default": default },
        })
    };
    let operation = |name: &str, summary: &str, parameters: Value, success: &Value| {
        let responses = json!({ "200": success, "default": error });
        json!({ "operationId": name, "summary": summary, "parameters": parameters, "responses": responses })
    };
    let taking = |request: Value, mut operation: Value| {
        operation["requestBody"] = request;
        operation["requestBody"]["required"] = true.into();
        operation
    };
    let mut submit =
        taking(new_task, operation("submitTask", "Queue a task", json!([wait(true)]), &task));
    submit["responses"]["202"] = task.clone();
    let answer = taking(
        answer,
        operation("answerTask", "Answer a task's question", json!([id, wait(true)]), &task),
    );
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Pinion", "version": env!("CARGO_PKG_VERSION") },
        "security": [{ "token": [] }],
        "paths": {
            "/api/task": { "post": submit, "get": operation("listTasks", "List the tasks", json!([]), &list) },
            "/api/task/{id}": { "get": operation("getTask", "Get a task's status", json!([id, wait(false)]), &task) },
            "/api/task/{id}/events": { "get": operation("followTask", "Follow a task", json!([id]), &events) },
            "/api/task/{id}/answer": { "post": answer },
            "/api/task/{id}/restore": { "post": operation("restoreTask", "Take back the rejection of a task's edits", json!([id]), &task) },
            "/api/task/{id}/cancel": { "post": operation("cancelTask", "Cancel a task", json!([id]), &task) },
        },
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "schemas": schemas.take_definitions(true),
        },
    })
}
