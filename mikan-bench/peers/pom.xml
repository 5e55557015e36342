<?xml version="1.0" encoding="UTF-8"?>
<!-- Fetches the Java peer for scripts/bench. It is no part of mikan's build. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.mikan</groupId>
  <artifactId>mikan-bench-peers</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.springaicommunity</groupId>
      <artifactId>agent-sandbox-docker</artifactId>
      <version>0.9.1</version>
    </dependency>
  </dependencies>
</project>
