//! Links libpyrometer: the package's own for the target, or else one from the checkout around it.

use std::env::var;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rustc-check-cfg=cfg(has_library)");
    println!("cargo::rerun-if-env-changed=PYROMETER_BUILD");
    println!("cargo::rerun-if-changed=build.rs");
    let setting = |name| var(name).unwrap_or_default();
    let target = setting("TARGET");
    let is_wanted = setting("PYROMETER_BUILD") != "none" && var("DOCS_RS").is_err();
    if !is_wanted
        || !matches!(
            target.split_once('-'),
            Some(("x86_64" | "aarch64", "unknown-linux-gnu"))
        )
    {
        return;
    }

    let package = PathBuf::from(setting("CARGO_MANIFEST_DIR"));
    let mut folder = package.join("lib").join(&target);
    if !folder.exists() {
        let script = package.join("../native.sh");
        let can_build = setting("HOST") == target || var("PYROMETER_BUILD").is_ok();
        if !script.exists() || !can_build {
            println!(
                "cargo::warning=there is no libpyrometer for {target}, so nothing is profiled"
            );
            return;
        }
        folder = setting("OUT_DIR").into();
        let status = Command::new(script)
            .arg(&folder)
            .arg("libpyrometer.a")
            .status();
        assert!(
            status.is_ok_and(|status| status.success()),
            "libpyrometer could not be built"
        );
        if let Ok(build) = var("PYROMETER_BUILD") {
            println!("cargo::rerun-if-changed={build}/libpyrometer.a");
        }
    }
    println!("cargo::rustc-link-search=native={}", folder.display());
    println!("cargo::rustc-link-lib=static=pyrometer");
    println!("cargo::rustc-cfg=has_library");
}
