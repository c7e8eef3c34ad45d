//! A step that seldom has to wait.

use std::hint::cold_path;
use std::pin::Pin;
use std::task::{Context, Poll};

pin_project_lite::pin_project! {
    /// The result of a step that has been done at once, or else the future that will do it.
    ///
    /// An `async fn` costs some forty instructions even when it never waits. A plain function that
    /// returns this costs a few, but does its work when it is called, so await it at once.
    #[project = Projection]
    #[must_use = "it may not have been done yet"]
    pub enum Soon<T, F> {
        Done { result: Option<T> },
        Later { #[pin] future: F },
    }
}

impl<T, F: Future<Output = T>> Soon<T, F> {
    /// For a step that is seldom taken, whose code is best kept apart.
    #[inline(always)]
    pub fn later(future: F) -> Self {
        Self::Later { future }
    }

    #[inline(always)]
    pub fn or(result: Option<T>, otherwise: impl FnOnce() -> F) -> Self {
        match result {
            Some(_) => Self::Done { result },
            None => {
                cold_path();
                Self::Later { future: otherwise() }
            }
        }
    }
}

impl<F: Future<Output = ()>> Soon<(), F> {
    #[inline(always)]
    pub fn unless(is_done: bool, otherwise: impl FnOnce() -> F) -> Self {
        Self::or(is_done.then_some(()), otherwise)
    }
}

impl<T, F: Future<Output = T>> Future for Soon<T, F> {
    type Output = T;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        match self.project() {
            Projection::Done { result } => Poll::Ready(result.take().expect("it is awaited once")),
            Projection::Later { future } => poll_apart(future, context),
        }
    }
}

/// Keeps the rare case's code out of the caller's cache lines.
#[cold]
#[inline(never)]
fn poll_apart<F: Future>(future: Pin<&mut F>, context: &mut Context<'_>) -> Poll<F::Output> {
    future.poll(context)
}
