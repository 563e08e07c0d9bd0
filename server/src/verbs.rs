//! What front ends call a tool in front of its title, as in "Read src/main.rs".

pub fn of_tool(name: &str) -> &str {
    match name {
        "read_file" => "Read",
        "list_dir" => "List",
        "glob" => "Find",
        "grep" | "ast_grep" => "Search",
        "symbols" => "Look up",
        "edit_file" | "apply_patch" => "Edit",
        "write_file" => "Write",
        "move_file" => "Move",
        "delete_file" => "Delete",
        "rename_symbol" => "Rename",
        "run_command" => "Run",
        "web_fetch" => "Fetch",
        "ask_user" => "Ask",
        "remember" => "Remember",
        "todo_write" => "Plan",
        other => other,
    }
}
