//! Builds the console's wasm and style sheet, so that plain `cargo build` gives one whole binary.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};

const WASM: &str = "wasm32-unknown-unknown";

fn main() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for input in ["../app", "../crates/model", "../style", "../Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
    }
    let compressed = grass::Options::default().style(grass::OutputStyle::Compressed);
    let css = grass::from_path("../style/main.scss", &compressed).map_err(|cause| anyhow!("{cause}"))?;
    fs::write(out.join("console.css"), css)?;

    // Clippy checks the wasm side in a run of its own.
    if env::var_os("CLIPPY_ARGS").is_none() && has_wasm_target()? {
        let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
        bindgen
            .input_path(build_wasm(&out)?)
            .out_name("console")
            .web(true)?
            .typescript(false)
            .generate(&out)?;
    } else {
        fs::write(out.join("console.js"), "export default async () => {}; export const hydrate = () => {};")?;
        fs::write(out.join("console_bg.wasm"), "")?;
    }

    // The assets' names hold this, so browsers may keep them for good.
    let mut hasher = DefaultHasher::new();
    for asset in ["console.css", "console.js", "console_bg.wasm"] {
        fs::read(out.join(asset))?.hash(&mut hasher);
    }
    println!("cargo::rustc-env=BACKROOM_ASSET_HASH={:016x}", hasher.finish());
    Ok(())
}

fn has_wasm_target() -> Result<bool> {
    let printed =
        Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", WASM]).output()?;
    let folder = PathBuf::from(String::from_utf8(printed.stdout)?.trim());
    if !folder.is_dir() {
        // A path that does not exist makes Cargo ask again at each build.
        println!("cargo::rerun-if-changed={}", folder.display());
        println!(
            "cargo::warning=the console will have no live updates: run `rustup target add {WASM}` and build again"
        );
    }
    Ok(folder.is_dir())
}

fn build_wasm(out: &Path) -> Result<PathBuf> {
    let profile = if env::var("PROFILE")? == "release" { "wasm-release" } else { "wasm-dev" };
    // Sharing the outer build's folder would deadlock, and OUT_DIR changes too often to be a cache.
    let build =
        out.ancestors().find(|folder| folder.ends_with("build")).context("OUT_DIR has no build folder")?;
    let target = build.ancestors().nth(2).context("OUT_DIR is not in a target folder")?.join("wasm");
    // Both halves must erase component types, or neither.
    let flags =
        if env::var_os("CARGO_CFG_ERASE_COMPONENTS").is_some() { "--cfg=erase_components" } else { "" };
    let status = Command::new(env::var("CARGO")?)
        .args([
            "rustc",
            "--locked",
            "-p",
            "backroom-app",
            "--lib",
            "--crate-type",
            "cdylib",
            "--features",
            "hydrate",
        ])
        .args(["--target", WASM, "--profile", profile, "--target-dir"])
        .arg(&target)
        .env("CARGO_ENCODED_RUSTFLAGS", flags)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()?;
    ensure!(status.success(), "the console's wasm did not build");
    Ok(target.join(WASM).join(profile).join("backroom_app.wasm"))
}
