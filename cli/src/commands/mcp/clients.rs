use profclaw_api::{
    ApiError,
    operations::clients::{ClientFilter, ListClients},
};

use crate::{
    Context,
    output::{Table, Text, time},
};

pub(super) async fn list(context: &Context) -> Result<(), ApiError> {
    let filter = ClientFilter { project: context.flags.project.clone() };
    let list = context.call::<ListClients>((), &filter).await?;
    context.print(&list, |page| {
        if list.clients.is_empty() {
            return page.line("No bridge is connected.");
        }
        let mut table = Table::new(["AGENT", "SESSION", "PROJECT", "TASK", "TOKENS", "SEEN"]);
        for client in &list.clients {
            let task =
                client.current_task.as_ref().map(|task| format!("{} {}", task.id, task.title));
            table.row([
                Text::from(&client.agent),
                Text::from(&client.session_id),
                Text::from(&client.project),
                task.unwrap_or_default().into(),
                format!("{} in, {} out", client.token_usage.input, client.token_usage.output)
                    .into(),
                time::relative(client.last_seen_at).into(),
            ]);
        }
        table.render(page);
    })
}
