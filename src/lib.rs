//! Mark-phase statistics for garbage collectors.
