<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-tensorflow-graph">
    <comment>TensorFlow graph or run</comment>
    <icon name="costviewer"/>
    <glob pattern="*.cost.pb"/>
    <glob pattern="*.ofg.pb"/>
    <glob pattern="*.runmeta.pb"/>
    <glob pattern="events.out.tfevents.*"/>
    <glob pattern="*.xplane.pb"/>
    <glob pattern="*.hlo.pb"/>
    <!-- Any protobuf file may end so: another type that claims these endings wins. -->
    <glob pattern="*.pb" weight="10"/>
  </mime-type>
  <mime-type type="text/x-tensorflow-graph">
    <comment>TensorFlow graph or run, as text</comment>
    <sub-class-of type="text/plain"/>
    <icon name="costviewer"/>
    <glob pattern="*.pbtxt" weight="10"/>
  </mime-type>
</mime-info>
