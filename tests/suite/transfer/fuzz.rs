//! Seeded nonsense must be taken or refused, and never make anything panic.

use fastrand::Rng;
use profclaw_api::{
    Input, decode,
    operations::{
        listing::TaskFilter,
        people::NewQuestion,
        tasks::{NewTasks, TaskPatch},
        work::{Claim, Completion, Progress, Usage},
    },
};
use serde_json::{Value, json};

use super::{BEADS, TASK_MASTER, export, import};
use crate::{faults::setting, support::Server};

const ODD_VALUES: &str = r#"[null, true, 0, -1, 1, 2.1, 65.0, 1e300, 18446744073709551615, "", " ",
    "1", "65", "1e999", "True", "[", "[1, \"a\"]", "{\"title\": 7}", "é\u0000", "done", "task_01",
    "9999-12-31T23:59:59-12:00", [], [[]], [1, null, "2"], {}, {"id": 1}, [{"title": "a"}]]"#;

fn seeded() -> Rng {
    Rng::with_seed(setting("PROFCLAW_TEST_SEED", 1))
}

fn odd_value(random: &mut Rng) -> Value {
    let mut values: Vec<Value> = serde_json::from_str(ODD_VALUES).unwrap();
    values.swap_remove(random.usize(..values.len()))
}

/// Replaces some value inside `value`.
fn disturb(random: &mut Rng, mut value: &mut Value) {
    loop {
        let size = value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len()));
        let Some(size) = size.filter(|size| *size > 0 && random.u8(..12) > 0) else { break };
        value = match value {
            Value::Array(items) => &mut items[random.usize(..size)],
            other => other.as_object_mut().unwrap().values_mut().nth(random.usize(..size)).unwrap(),
        };
    }
    *value = odd_value(random);
}

fn damaged(random: &mut Rng, file: &str) -> Vec<u8> {
    let values = serde_json::Deserializer::from_str(file).into_iter::<Value>();
    let mut values: Vec<_> = values.map(Result::unwrap).collect();
    let chosen = random.usize(..values.len());
    disturb(random, &mut values[chosen]);
    let lines: Vec<_> = values.iter().map(Value::to_string).collect();
    let mut bytes = lines.join("\n").into_bytes();
    let place = random.usize(..bytes.len());
    match random.u8(..10) {
        0 => bytes.truncate(place),
        1 => bytes[place] = random.u8(..),
        _ => {}
    }
    bytes
}

#[tokio::test]
async fn damaged_files_are_imported_or_refused() {
    let server = Server::start().await;
    import(&server, BEADS, &[]).await;
    let files = [TASK_MASTER, BEADS, &export(&server).await];
    let (mut random, mut taken) = (seeded(), 0);
    for round in 0..90 {
        let file = damaged(&mut random, files[round % files.len()]);
        let shown = String::from_utf8_lossy(&file).into_owned();
        let arguments = ["import", "-", "--project", &format!("round{round}")];
        let envelope = server.cli().with_input(file).envelope(&arguments).await;
        if envelope["success"] == true {
            taken += 1;
        } else {
            assert_eq!(envelope["code"], "invalid_input", "{envelope}\n{shown}");
        }
    }
    assert!((10..80).contains(&taken), "{taken} of the files were taken");
    let copy = Server::start().await;
    let exported = export(&server).await;
    import(&copy, &exported, &[]).await;
    assert_eq!(export(&copy).await, exported);
}

fn coerce_nonsense<I: Input>(random: &mut Rng) {
    let schema = decode::schema_of::<I>();
    let names: Vec<_> = schema["properties"].as_object().unwrap().keys().collect();
    let mut taken = 0;
    for _ in 0..1000 {
        let mut value = json!({});
        for _ in 0..random.usize(1..3) {
            value[random.choice(&names).unwrap().as_str()] = odd_value(random);
        }
        if random.bool() {
            disturb(random, &mut value);
        }
        decode::coerce(&mut value, &schema);
        match decode::typed::<I>(value).and_then(|input| input.check()) {
            Ok(()) => taken += 1,
            Err(refusal) => assert_eq!(refusal.code.http_status(), 400, "{refusal}"),
        }
    }
    assert!((1..1000).contains(&taken), "{taken} inputs were taken");
}

#[test]
fn odd_arguments_are_coerced_or_refused() {
    let random = &mut seeded();
    coerce_nonsense::<NewTasks>(random);
    coerce_nonsense::<TaskPatch>(random);
    coerce_nonsense::<TaskFilter>(random);
    coerce_nonsense::<Completion>(random);
    coerce_nonsense::<Usage>(random);
    coerce_nonsense::<Claim>(random);
    coerce_nonsense::<Progress>(random);
    coerce_nonsense::<NewQuestion>(random);
}
