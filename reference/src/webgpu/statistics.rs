//! Pipeline statistics queries.

use std::sync::Arc;

use wgpu_types::PipelineStatisticsTypes;

use super::command::QuerySet;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Statistics {
    pub vertex_invocations: u64,
    /// Each also counts once as the clipper's output, as Vulkan allows for one that is cut or lies outside.
    pub primitives: u64,
    pub fragment_invocations: u64,
    pub compute_invocations: u64,
}

impl Statistics {
    /// Returns those that a query set has, in the order in which they are resolved.
    pub fn values(self, types: PipelineStatisticsTypes) -> impl Iterator<Item = u64> {
        let all = [
            (PipelineStatisticsTypes::VERTEX_SHADER_INVOCATIONS, self.vertex_invocations),
            (PipelineStatisticsTypes::CLIPPER_INVOCATIONS, self.primitives),
            (PipelineStatisticsTypes::CLIPPER_PRIMITIVES_OUT, self.primitives),
            (PipelineStatisticsTypes::FRAGMENT_SHADER_INVOCATIONS, self.fragment_invocations),
            (PipelineStatisticsTypes::COMPUTE_SHADER_INVOCATIONS, self.compute_invocations),
        ];
        all.into_iter().filter(move |(kind, _)| types.contains(*kind)).map(|(_, value)| value)
    }
}

/// The queries of one pass. Each view of the pass adds to the same ones.
#[derive(Default)]
pub(crate) struct StatisticsQueries {
    queries: Vec<(Arc<QuerySet>, u32, Statistics)>,
    /// Its place in `queries`.
    open: Option<usize>,
}

impl StatisticsQueries {
    /// Begins a query, or with `None` ends the one that is open.
    pub fn switch_to(&mut self, query: &Option<(Arc<QuerySet>, u32)>) {
        self.open = query.as_ref().map(|(set, index)| {
            let known = self.queries.iter().position(|one| Arc::ptr_eq(&one.0, set) && one.1 == *index);
            known.unwrap_or_else(|| {
                self.queries.push((set.clone(), *index, Statistics::default()));
                self.queries.len() - 1
            })
        });
    }

    /// Returns the query that is open, for [`counts_of`](Self::counts_of).
    pub fn open(&self) -> Option<usize> {
        self.open
    }

    pub fn counts_of(&mut self, query: Option<usize>) -> Option<&mut Statistics> {
        Some(&mut self.queries[query?].2)
    }

    pub fn store(self) {
        for (set, index, statistics) in self.queries {
            set.set_statistics(index, statistics);
        }
    }
}
