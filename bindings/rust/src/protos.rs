//! A profile in the pprof format, with the methods that prost and protobuf have for writing it.

use std::io::{self, Write};
use std::time::{Duration, UNIX_EPOCH};

use crate::ReportTiming;

/// Encoded already, and not gzipped.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile(Vec<u8>);

impl Profile {
    /// Appends time_nanos, duration_nanos and period, as a field may come anywhere in a message.
    pub(crate) fn new(mut bytes: Vec<u8>, timing: &ReportTiming) -> Self {
        let start = timing
            .start_time
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        let period = Duration::from_secs(1) / timing.frequency.max(1) as u32;
        for (field, time) in [(9, start), (10, timing.duration), (12, period)] {
            bytes.push(field << 3);
            let mut rest = time.as_nanos() as u64;
            while rest >= 0x80 {
                bytes.push(rest as u8 | 0x80);
                rest >>= 7;
            }
            bytes.push(rest as u8);
        }
        Self(bytes)
    }
}

pub trait Message {
    fn encode_to_vec(&self) -> Vec<u8>;

    fn encoded_len(&self) -> usize {
        self.encode_to_vec().len()
    }

    fn encode(&self, to: &mut impl Write) -> io::Result<()> {
        self.write_to_writer(to)
    }

    fn write_to_writer(&self, to: &mut dyn Write) -> io::Result<()> {
        to.write_all(&self.encode_to_vec())
    }

    fn write_to_vec(&self, to: &mut Vec<u8>) -> io::Result<()> {
        self.write_to_writer(to)
    }

    fn write_to_bytes(&self) -> io::Result<Vec<u8>> {
        Ok(self.encode_to_vec())
    }
}

impl Message for Profile {
    fn encode_to_vec(&self) -> Vec<u8> {
        self.0.clone()
    }
}
