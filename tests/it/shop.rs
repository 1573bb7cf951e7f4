//! A small made-up catalogue.

use serde_json::{Value, json};
use toolsift_testkit::Home;

pub fn tool(name: &str, description: &str, properties: Value, required: &[&str]) -> Value {
    let schema = json!({ "type": "object", "properties": properties, "required": required });
    json!({ "name": name, "description": description, "inputSchema": schema })
}

pub fn plain(name: &str, description: &str) -> Value {
    tool(name, description, json!({}), &[])
}

/// A home with the servers `shop` and `notes`.
pub fn home() -> Home {
    let (id, text) = (json!({ "id": { "type": "integer" } }), json!({ "type": "string" }));
    let order = json!({
        "customer": { "type": "string", "description": "The customer's code" },
        "lines": { "type": "array", "minItems": 1, "items": {
            "type": "object",
            "properties": { "sku": text, "count": { "type": "integer", "minimum": 1, "default": 1 } },
            "required": ["sku"],
        } },
        "speed": { "type": "string", "enum": ["normal", "express"], "default": "normal" },
    });
    let shop = [
        tool(
            "createSalesOrder",
            "Places an order. Stock is reserved at once.",
            order,
            &["customer", "lines"],
        ),
        tool(
            "listSalesOrders",
            "Lists the orders of a customer.",
            json!({ "customer": text }),
            &[],
        ),
        tool("cancelSalesOrder", "Cancels an order that has not shipped.", id.clone(), &["id"]),
        tool("refund_payment", "Returns a payment to the customer.", id.clone(), &["id"]),
        tool("get_page", "", id.clone(), &["id"]),
        plain("stock_level", "在庫の数を調べます。"),
    ];
    let notes = [
        tool("get_page", "Reads a page of the notebook.", id.clone(), &["id"]),
        tool("create_page", "Adds a page to the notebook.", json!({ "title": text }), &["title"]),
        tool("delete_page", "Removes a page for good.", id, &["id"]),
        tool(
            "find_pages",
            "Finds pages that contain some words.",
            json!({ "words": text }),
            &["words"],
        ),
    ];
    let home = crate::home();
    home.catalog("shop", json!(shop)).catalog("notes", json!(notes));
    home
}
