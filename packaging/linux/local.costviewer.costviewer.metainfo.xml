<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>local.costviewer.costviewer</id>
  <name>costviewer</name>
  <summary>See where time and memory go in a TensorFlow graph</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>Apache-2.0</project_license>
  <description>
    <p>
      This program draws a TensorFlow graph, coloured by each operation's time or memory. It shows
      the hotspots, the critical path and the traffic between devices, and it edits and saves cost
      graphs, optimized function graphs and device lists.
    </p>
  </description>
  <launchable type="desktop-id">costviewer.desktop</launchable>
  <provides>
    <binary>costviewer</binary>
    <mediatype>application/x-tensorflow-graph</mediatype>
    <mediatype>text/x-tensorflow-graph</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
