use serde_json::json;

/// A JSON array of `size` bytes, or 2 at least, like an API's list of issues. It has quotes,
/// escapes and other scripts than Latin, which cost a proxy more than plain letters do.
pub fn records(size: usize) -> String {
    let mut text = String::from("[");
    for number in 0_usize.. {
        let record = json!({
            "id": 1_000_003 * number,
            "title": format!("Retry {} fails with \"timed out\"", number % 97),
            "state": if number.is_multiple_of(3) { "closed" } else { "open" },
            "user": { "login": format!("zoë{}", number % 41), "admin": false },
            "url": format!("https://example.com/acme/api/issues/{number}"),
            "body": "To reproduce:\n\n1. Open C:\\Users\\东京\\report.csv\n2. Wait for a minute",
            "milestone": null,
        });
        let record = format!("{}{record}", if number == 0 { "" } else { ",\n" });
        if text.len() + record.len() >= size {
            break;
        }
        text += &record;
    }
    let padding = " ".repeat(size.saturating_sub(text.len() + 1));
    text + &padding + "]"
}
