//! A profile in the pprof format, with the methods that prost and protobuf have for writing it.

use std::io::{self, Write};

/// Encoded already, and not gzipped.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile(pub(crate) Vec<u8>);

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
