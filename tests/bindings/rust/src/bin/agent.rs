//! agent SCENARIO URL [PID]: code as it is written for the crate pyroscope 0.5.

use std::time::Duration;

use pyrometer as pyroscope;
use pyroscope::backend::*;
use pyroscope::pyroscope::{Compression, PyroscopeAgentRunning};
use pyroscope::{
    pprof_backend, pyspy_backend, rbspy_backend, PprofConfig, PyspyConfig, RbspyConfig,
};
use pyroscope::{PyroscopeAgent, Result};
use user::burn;

#[derive(Debug)]
struct Own {
    rules: Ruleset,
    fault: String,
    reports: usize,
}

impl Backend for Own {
    fn spy_name(&self) -> Result<String> {
        Ok("own".into())
    }
    fn spy_extension(&self) -> Result<Option<String>> {
        Ok(Some("cpu".into()))
    }
    fn sample_rate(&self) -> Result<u32> {
        Ok(10)
    }
    fn initialize(&mut self) -> Result<()> {
        println!("initialize");
        Ok(())
    }
    fn shutdown(self: Box<Self>) -> Result<()> {
        println!("shutdown");
        Ok(())
    }
    fn report(&mut self) -> Result<Vec<Report>> {
        self.reports += 1;
        match self.fault.as_str() {
            "panics" if self.reports == 1 => panic!("on purpose"),
            "hangs" => std::thread::sleep(Duration::MAX),
            _ => {}
        }
        let frame =
            |name: &str| StackFrame::new(None, Some(name.into()), None, None, None, Some(3));
        let frames = vec![frame("leaf"), frame("root")];
        let mut buffer = StackBuffer::default();
        let trace = StackTrace::new(&self.get_config()?, None, Some(77), None, frames);
        buffer.record_with_count(trace + &self.rules, 5)?;
        Ok(buffer.into())
    }
    fn add_rule(&self, rule: Rule) -> Result<()> {
        self.rules.add_rule(rule).map(drop)
    }
    fn remove_rule(&self, rule: Rule) -> Result<()> {
        self.rules.remove_rule(rule).map(drop)
    }
    fn set_config(&self, _: BackendConfig) {}
    fn get_config(&self) -> Result<BackendConfig> {
        Ok(BackendConfig {
            report_thread_id: true,
            ..Default::default()
        })
    }
}

fn tagged() {
    burn(200);
}

fn untagged() {
    burn(200);
}

fn with_tags(agent: PyroscopeAgent<PyroscopeAgentRunning>) -> Result<()> {
    let (add, remove) = agent.tag_wrapper();
    add("step".into(), "one".into())?;
    tagged();
    remove("step".into(), "one".into())?;
    println!(
        "{:?}",
        agent.add_thread_tag(1 << 40, Tag::new("a".into(), "b".into()))
    );
    let agent = agent.stop()?.start()?;
    agent.add_global_tag(Tag::new("phase".into(), "late".into()))?;
    untagged();
    agent.stop()?.shutdown();
    Ok(())
}

fn shout(report: Report) -> Report {
    let loud = report.iter().map(|(trace, count)| {
        let mut trace = trace.clone();
        trace
            .frames
            .iter_mut()
            .flat_map(|frame| &mut frame.name)
            .for_each(|name| name.make_ascii_uppercase());
        (trace, *count)
    });
    Report::new(loud.collect())
}

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().collect();
    let pid = || words[3].parse().unwrap();
    let builder = PyroscopeAgent::builder(words[2].as_str(), "app")
        .tags(vec![("env", "a,b")])
        .compression(Compression::GZIP);
    let cpu = pprof_backend(PprofConfig::new().sample_rate(500).report_thread_name());
    let own = BackendImpl::new(
        Box::new(Own {
            rules: Ruleset::new(),
            fault: words[1].clone(),
            reports: 0,
        }),
        None,
    );
    let builder = match words[1].as_str() {
        "tags" => return with_tags(builder.backend(cpu).build()?.start()?),
        "func" => return with_tags(builder.backend(cpu).func(shout).build()?.start()?),
        "dropped" | "hangs" => {
            builder
                .backend(if words[1] == "hangs" { own } else { cpu })
                .build()?
                .start()?;
            untagged();
            return Ok(());
        }
        "python" => builder.backend(pyspy_backend(PyspyConfig::new(pid()).gil_only(true))),
        "ruby" => builder.backend(rbspy_backend(RbspyConfig::new(pid()).lock_process(true))),
        _ => builder.backend(own),
    };
    let agent = builder.build()?.start()?.stop()?.start()?;
    if words.len() > 3 {
        std::thread::sleep(Duration::from_millis(500));
    } else {
        agent.add_thread_tag(77, Tag::new("job".into(), "import".into()))?;
    }
    agent.stop()?.shutdown();
    Ok(())
}
