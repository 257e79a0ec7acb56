"""From a graph to boxes, and from boxes to geometry."""
