<?xml version="1.0"?>
<adios-config>
  <io name="out">
    <engine type="BP4">
      <parameter key="Profile" value="Off"/>
      <parameter key="InitialBufferSize" value="1Mb"/>
    </engine>
    <variable name="packed">
      <operation type="bzip2"/>
    </variable>
  </io>
</adios-config>
