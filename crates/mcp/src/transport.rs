//! Standard input and output, tied to the runs: when either ends, so does the other.

use crate::run::Runs;
use rmcp::RoleServer;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;

pub fn stdio(runs: Runs) -> impl Transport<RoleServer, Error = std::io::Error> + 'static {
    let (input, output) = rmcp::transport::io::stdio_pipes();
    Tied { inner: AsyncRwTransport::new_server(input, output), runs }
}

/// The SDK alone would let a call go on for seconds after its client has gone.
struct Tied<T> {
    inner: T,
    runs: Runs,
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Tied<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let message = tokio::select! {
            message = self.inner.receive() => message,
            () = self.runs.closing() => None,
        };
        if message.is_none() {
            self.runs.close();
        }
        message
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}
