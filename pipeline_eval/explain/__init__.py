"""Why a gate failed: the segments in which errors gather, the shifts since an earlier run, and the wrong rows."""
