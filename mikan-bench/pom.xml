<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.mikan</groupId>
    <artifactId>mikan-parent</artifactId>
    <version>0.2.0</version>
  </parent>
  <artifactId>mikan-bench</artifactId>
  <description>Benchmarks and the soak test. scripts/bench and scripts/soak run them; they are not part of a release.</description>

  <dependencies>
    <dependency>
      <groupId>dev.mikan</groupId>
      <artifactId>mikan-core</artifactId>
    </dependency>
  </dependencies>
</project>
