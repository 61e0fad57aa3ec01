<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.tuned</groupId>
    <artifactId>tuned-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>integration</artifactId>
  <name>Tuned integration tests</name>
  <description>Jobs on a standalone cluster and through Spark Connect. The cluster profile adds this module.</description>

  <properties>
    <module.name>dev.tuned.integration</module.name>
    <maven.install.skip>true</maven.install.skip>
    <excludedGroups>spark-4.1</excludedGroups>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.tuned</groupId>
      <artifactId>tuned-delta</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.tuned</groupId>
      <artifactId>samples</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-sql_${scala.binary.version}</artifactId>
      <version>${spark.version}</version>
    </dependency>
    <dependency>
      <groupId>io.delta</groupId>
      <artifactId>${delta.artifact}</artifactId>
      <version>${delta.version}</version>
    </dependency>
  </dependencies>

  <profiles>
    <profile>
      <id>spark-4.1</id>
      <properties>
        <excludedGroups>spark-3.5</excludedGroups>
      </properties>
      <dependencies>
        <dependency>
          <groupId>org.apache.datafusion</groupId>
          <artifactId>comet-spark-spark4.1_2.13</artifactId>
          <version>1.2.0</version>
          <scope>test</scope>
        </dependency>
        <dependency>
          <groupId>org.apache.spark</groupId>
          <artifactId>spark-connect-client-jvm_2.13</artifactId>
          <version>${spark.version}</version>
          <scope>test</scope>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
