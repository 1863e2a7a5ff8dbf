//! Every test of the plugin, as one binary so that Bevy is linked once. They need a GPU, for which Mesa's will do.

mod games;
mod plugin;
mod support;
