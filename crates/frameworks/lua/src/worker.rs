//! The embedded Lua 5.4, as a process that runs one script.

use anyhow::{Context, Result, anyhow};
use engine::{EVENTS_VARIABLE, REPLIES_VARIABLE};
use mlua::{Lua, Table, Variadic};
use std::process::ExitCode;
use std::time::{Duration, Instant, SystemTime};

/// Where package managers put modules. Stock Lua looks only under /usr/local.
const PREFIXES: &[&str] = &["/usr", "/opt/homebrew"];

pub fn run(args: &[String]) -> Result<ExitCode> {
    let (script, args) = args.split_first().context("no script was given")?;
    // SAFETY: tests may load C modules and use `debug`. What they break is this process alone.
    let lua = unsafe { Lua::unsafe_new() };
    let run = || {
        let package: Table = lua.globals().get("package")?;
        search_system(&package)?;
        package.get::<Table>("loaded")?.set("verdikt.host", host(&lua)?)?;
        lua.load(std::path::Path::new(script))
            .call::<()>(Variadic::from_iter(args.iter().map(String::as_str)))
    };
    run().map_err(|error| anyhow!("{error}"))?;
    Ok(ExitCode::SUCCESS)
}

/// Adds the system's folders where its own Lua has them: after /usr/local, and before `./`.
fn search_system(package: &Table) -> mlua::Result<()> {
    let (mut scripts, mut libraries) = (String::new(), String::new());
    for prefix in PREFIXES.iter().filter(|prefix| std::path::Path::new(prefix).exists()) {
        scripts += &format!(";{prefix}/share/lua/5.4/?.lua;{prefix}/share/lua/5.4/?/init.lua");
        for folder in [&format!("lib/{}-linux-gnu", std::env::consts::ARCH), "lib64", "lib"] {
            libraries += &format!(";{prefix}/{folder}/lua/5.4/?.so");
        }
    }
    let additions = [
        ("path", "/usr/local/lib/lua/5.4/?/init.lua", scripts),
        ("cpath", "/usr/local/lib/lua/5.4/?.so", libraries),
    ];
    additions.into_iter().try_for_each(|(key, last_stock, more)| {
        package.set(key, package.get::<String>(key)?.replacen(last_stock, &format!("{last_stock}{more}"), 1))
    })
}

/// The pipes and a real clock for channel.lua. Only the embedded interpreter provides these.
fn host(lua: &Lua) -> mlua::Result<Table> {
    let host = lua.create_table()?;
    for (key, variable) in [("events", EVENTS_VARIABLE), ("replies", REPLIES_VARIABLE)] {
        host.set(key, std::env::var_os(variable))?;
        // SAFETY: a worker has one thread.
        unsafe { std::env::remove_var(variable) };
    }
    let started = Instant::now();
    let since_epoch = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    let sleep = |_: &Lua, seconds| {
        std::thread::sleep(Duration::try_from_secs_f64(seconds).unwrap_or_default());
        Ok(true)
    };
    host.set("monotime", lua.create_function(move |_, ()| Ok(started.elapsed().as_secs_f64()))?)?;
    host.set("gettime", lua.create_function(move |_, ()| Ok(since_epoch()))?)?;
    host.set("sleep", lua.create_function(sleep)?)?;
    Ok(host)
}
