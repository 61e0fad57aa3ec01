<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.tuned</groupId>
    <artifactId>tuned-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>tuned-delta</artifactId>
  <name>Tuned for Delta Lake</name>
  <description>File skipping for joins and MERGE, and OPTIMIZE, ZORDER and VACUUM that do only the work needed.</description>

  <properties>
    <module.name>dev.tuned.delta</module.name>
    <maven.deploy.skip>false</maven.deploy.skip>
    <forkCount>2</forkCount>
    <tests.directory>${project.build.directory}/fork-${surefire.forkNumber}</tests.directory>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.tuned</groupId>
      <artifactId>tuned-core</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-sql_${scala.binary.version}</artifactId>
      <version>${spark.version}</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>io.delta</groupId>
      <artifactId>${delta.artifact}</artifactId>
      <version>${delta.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>flatten-maven-plugin</artifactId>
      </plugin>
      <plugin>
        <artifactId>maven-source-plugin</artifactId>
      </plugin>
      <plugin>
        <artifactId>maven-javadoc-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
